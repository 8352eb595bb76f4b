"""The track tagger against the tuned baselines, and without each of its three ideas.

    OMP_NUM_THREADS=1 ./run python benchmarks/tracks.py

All models have the settings of config.yaml, and the same training, validation and test events. The
simulation's seed is not the one on which they were developed. Times are CPU seconds.
"""

import argparse
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
from measure import print_table
from sklearn.metrics import log_loss
from tracks_common import Fitted, defaults, fitted, simulated

from quarkring import tagging_efficiency
from quarkring.learn.calibration import Calibration
from quarkring.learn.dataset import Dataset
from quarkring.tagging.efficiency import paired_difference

SEED = 90_210
HALF, STOCK = "tracks, half the events", "stock LightGBM, raw features"


@dataclass(frozen=True)
class Result:
    qr: np.ndarray
    training: float
    tagging: float


def stock(dataset: Dataset) -> Fitted:
    start, rows = time.process_time(), dataset.rows("train")
    trees = lightgbm.LGBMClassifier(n_jobs=1, verbose=-1).fit(rows.features, rows.label).booster_
    seconds = time.process_time() - start
    return Fitted({}, lambda features: 2 * np.asarray(trees.predict(features)) - 1, seconds)


def compare(dataset: Dataset) -> None:
    events, test, validation = (
        dataset.sizes["train"],
        dataset.rows("test"),
        dataset.rows("validation"),
    )
    tracks = defaults("tracks", events)
    fitted(tracks | {"events": 1000, "epochs": 1}, dataset)  # compiles
    models: dict[str, dict[str, Any] | None] = {
        "tracks": tracks,
        HALF: tracks | {"events": events // 2},
        "bdt": defaults("bdt", events),
        "dnn": defaults("dnn", events),
        STOCK: None,
    } | {
        f"tracks without {idea}": tracks | {idea: False}
        for idea in ("symmetry", "context", "squeezing")
    }
    results: dict[str, Result] = {}

    def lead(first: str, second: str) -> str:
        value, error = paired_difference(test.label, results[first].qr, results[second].qr)
        return f"{100 * value:+.2f} ± {100 * error:.2f}"

    def measured(name: str) -> list[str]:
        settings = models[name]
        model = fitted(settings, dataset) if settings else stock(dataset)
        calibration = Calibration.fit(model.vote(validation.features), validation.label)
        start = time.process_time()
        vote = model.vote(test.features)
        tagging = time.process_time() - start
        results[name] = Result(calibration(vote), model.seconds, tagging)
        eff = tagging_efficiency(test.label, results[name].qr)
        return [
            name,
            f"{100 * eff.value:.2f} ± {100 * eff.error:.2f}",
            lead(name, "tracks") if name != "tracks" else "",
            f"{log_loss(test.label, (1 + vote) / 2):.4f}",
            f"{model.seconds:.0f} s",
            f"{1e6 * tagging / len(test):.1f} µs",
        ]

    headings = ["model", "ε_eff, %", "minus `tracks`", "loss", "training", "tagging, per event"]
    print_table(headings, map(measured, models))
    better = max(
        ("bdt", "dnn"), key=lambda name: tagging_efficiency(test.label, results[name].qr).value
    )
    ours, trees = results["tracks"], results["bdt"]
    print_table(
        ["comparison", "target", "measured"],
        [
            [f"points above the better baseline, {better}", 1, lead("tracks", better)],
            ["points above stock LightGBM", 3, lead("tracks", STOCK)],
            [f"points above {better}, from half its events", 0, lead(HALF, better)],
            ["training speed against bdt", "4×", f"{trees.training / ours.training:.1f}×"],
            ["tagging speed against bdt", "2×", f"{trees.tagging / ours.tagging:.1f}×"],
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--events", type=int, default=400_000, help="to train on; half as many test"
    )
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--folder", type=Path, help="keeps the events for another run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, train = arguments.folder or Path(scratch), arguments.events
        compare(simulated(folder, arguments.seed, train=train, validation=30_000, test=train // 2))


if __name__ == "__main__":
    main()
