"""The figures of the control sample."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from quarkring.report.style import BLACK, GUIDE, SKY, figure, wrapped
from quarkring.tagging.plots import EFFICIENCY, WIDTH, draw_points, legend_below, panels

MOST_INPUTS = 32


def plot_efficiencies(path: str | Path, summary: pd.DataFrame) -> None:
    places = np.arange(len(summary))
    with figure(path, 0.8 * WIDTH, 1.3 + 0.38 * len(summary)) as canvas:
        axes = canvas.subplots()
        for column, shift, label, look in (
            ("eff", -0.13, "fit to the control sample", {"fmt": "o", "color": BLACK}),
            ("simulated_eff", 0.13, "simulated test events", {"fmt": "s", "color": SKY}),
        ):
            error = 100 * summary[f"{column}_err"]
            axes.errorbar(100 * summary[column], places + shift, None, error, label=label, **look)  # type: ignore[arg-type]
        axes.set_yticks(places, [wrapped(model, 30) for model in summary["model"]])
        axes.set(xlabel=EFFICIENCY, ylim=(len(summary) - 0.5, -0.5))
        canvas.legend(loc="outside lower center", ncols=2)


def plot_dilutions(path: str | Path, bins: pd.DataFrame, colour: Mapping[str, str]) -> None:
    tables = dict(list(bins.groupby("model", sort=False)))
    strips = {"measured, 1 − 2w": 2.0, "minus ⟨r⟩ (%)": 1.1}
    with panels(path, list(map(str, tables)), "predicted, ⟨r⟩", strips, share_y=True) as grid:
        for (main, residual), (model, table) in zip(grid, tables.items(), strict=True):
            r, dilution, error = table["r_mean"], 1 - 2 * table["w"], 2 * table["w_err"]
            main.plot([0, 1], [0, 1], color=GUIDE, linewidth=0.8)
            residual.axhline(0, color=GUIDE, linewidth=0.8)
            draw_points(main, r, dilution, error, colour[str(model)])
            draw_points(residual, r, 100 * (dilution - r), 100 * error, colour[str(model)])
        # The limits follow the points, and not the long error bars of nearly empty bins.
        measured = 1 - 2 * bins["w"]
        reach = max(0.15, 1.15 * (measured - bins["r_mean"]).abs().max())
        grid[0][0].set_ylim(min(0, measured.min()) - 0.15, max(1, measured.max()) + 0.1)
        grid[0][1].set_ylim(-100 * reach, 100 * reach)


def plot_mixing(path: str | Path, asymmetry: pd.DataFrame, bins: pd.DataFrame, colour: str) -> None:
    """Of one tagger."""
    titles = [
        f"r from {low:.3g} to {high:.3g}" for low, high in bins[["r_low", "r_high"]].to_numpy()
    ]
    with panels(path, titles, "|Δt| (ps)", {"mixing asymmetry": 1.6}, share_y=True) as grid:
        for number, (axes,) in enumerate(grid, 1):
            own = asymmetry[asymmetry["bin"] == number]
            axes.plot(own["delta_t"], own["fitted"], color=GUIDE)
            draw_points(axes, own["delta_t"], own["asymmetry"], own["asymmetry_err"], colour)
            axes.set(xlim=(0, 10), ylim=(-1.2, 1.2))


def plot_comparison(path: str | Path, table: pd.DataFrame, xlabel: str) -> None:
    """The control sample as points over the simulation, and the pull of each bin."""
    tables = dict(list(table.groupby("feature", sort=False))[:MOST_INPUTS])
    with panels(path, list(map(str, tables)), xlabel, {"share (%)": 1.2, "pull": 0.5}) as grid:
        for (main, lower), own in zip(grid, tables.values(), strict=True):
            edges, centre = (
                np.append(own["low"], own["high"].iloc[-1]),
                (own["low"] + own["high"]) / 2,
            )
            main.stairs(100 * own["simulation"], edges, fill=True, color=SKY, label="simulation")
            found, error = 100 * own["control"], 100 * own["control_err"]
            main.errorbar(centre, found, error, fmt=".", ms=4, color=BLACK, label="control sample")
            lower.stairs(own["pull"].fillna(0).clip(-5, 5), edges, fill=True, color=GUIDE)
            lower.set(ylim=(-5, 5), yticks=(-3, 3))
        legend_below(grid[0][0])
