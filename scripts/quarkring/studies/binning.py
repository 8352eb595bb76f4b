"""The tagging paper's figure 7 and Table 1: how an ensemble's vote falls into bins of r."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from quarkring.learn.dataset import Dataset
from quarkring.learn.votes import final_vote, has_failed, is_odd, last, running_votes
from quarkring.report.style import GUIDE, figure
from quarkring.studies.points import Point
from quarkring.tagging.efficiency import tagging_efficiency
from quarkring.tagging.predictions import calibrate, truth

BINNINGS = {"fixed bins": "published", "equal populations": "equal"}
AS_A_SCAN = {
    "study": "tagging",
    "x": "generations",
    "by": None,
    "on_training": False,
    "draw": "curve",
}


def measure_binning(
    dataset: Dataset, votes: Sequence[str], model: str
) -> tuple[pd.DataFrame, list[Point], pd.DataFrame]:
    """ε_eff of the raw vote by generation and binning, as a table and as points; and the published
    bins of the last generation's vote, raw and calibrated."""
    by_generation = last(running_votes(votes, "test"))
    count = by_generation.shape[1]
    known = truth(dataset, "test", count)
    rows, points = [], []
    for line, bins in BINNINGS.items():
        for generations, vote in enumerate(by_generation, 1):
            result = tagging_efficiency(qr=vote, bins=bins, **known)
            rows.append((model, line, generations, "test", result.value, result.error))
        scored = np.array([result.value]), result.event_shifts(), count
        points += [] if has_failed(vote) else [Point(line, generations, None, "test", *scored)]
    calibration = calibrate(dataset, final_vote(votes, "validation"), is_odd(votes))
    tags = {"raw": vote, "calibrated": calibration(vote)}
    tables = {
        name: tagging_efficiency(qr=qr, bins="published", **known).table
        for name, qr in tags.items()
    }
    by_bin = pd.concat(tables, names=["vote"]).reset_index("vote").assign(model=model)
    return (
        pd.DataFrame(rows, columns=["model", "line", "generations", "rows", "eff", "eff_err"]),
        points,
        by_bin.filter(regex="^(model|vote|r_|events|epsilon|w|eff)"),
    )


def plot_dilution(path: str | Path, by_bin: pd.DataFrame, colour: str) -> None:
    with figure(path, 4.4, 4.2) as canvas:
        axes = canvas.subplots()
        axes.plot([0, 1], [0, 1], color=GUIDE, lw=0.8)
        for (vote, bins), marker, face in zip(
            by_bin.groupby("vote", sort=False), "so", ("white", colour), strict=True
        ):
            dilution = 1 - 2 * bins["w"], 2 * bins["w_err"]
            style = {"color": colour, "mfc": face, "ms": 5, "label": f"{vote} vote"}
            axes.errorbar(bins["r_mean"], *dilution, fmt=marker, **style)  # type: ignore[arg-type]
        axes.set(xlabel="mean confidence ⟨r⟩", ylabel="measured dilution 1 − 2w", aspect=1)
        axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), title=by_bin["model"].iloc[0])
        axes.legend(loc="lower right")
