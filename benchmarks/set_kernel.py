"""The ensemble on sets of tracks against the tuned BDT, and own Gaussian states against thewalrus.

    OMP_NUM_THREADS=1 ./run python benchmarks/set_kernel.py

Both models have the settings of config.yaml, and the same training, validation and test events. The
simulation's seed is not the one on which they were developed. Times are CPU seconds.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from measure import duration, print_table, timed
from thewalrus import symplectic
from thewalrus.quantum import fidelity
from tracks_common import defaults, fitted, simulated

from quarkring import (
    BoostedEnsemble,
    GaussianKernel,
    GaussianStateKernel,
    SetKernel,
    TrackSets,
    tagging_efficiency,
)
from quarkring.learn.dataset import Dataset
from quarkring.tagging.efficiency import paired_difference
from quarkring.tagging.predictions import calibrate, calibrate_best

SEED, MODES = 27_182, 16


def on_sets(dataset: Dataset, events: int) -> tuple[np.ndarray, float]:
    """qr of the test events, and the time to train."""
    spec, start = defaults("gaussian_tracks", events), time.process_time()
    rows, sets = dataset.rows("train", 0, events), TrackSets()
    kernel = SetKernel(GaussianKernel(scale=spec["kernel"]["scale"]), spec["kernel"]["landmarks"])
    members = -(-events // spec["events_per_member"])
    model = BoostedEnsemble(kernel, members, spec["generations"], spec["C"], spec["vote"], "blocks")
    model.fit(sets.fit_transform(rows.features), rows.label)
    seconds = time.process_time() - start
    validation, test = (
        model.staged_decision_function(sets.transform(dataset.rows(split).features))
        for split in ("validation", "test")
    )
    generations, calibration = calibrate_best(dataset, validation, odd=True, choose=True)
    return calibration(test[generations - 1]), seconds


def against_bdt(dataset: Dataset, events: int) -> list[str]:
    test, trees = dataset.rows("test"), fitted(defaults("bdt", events), dataset)
    calibration = calibrate(dataset, trees.vote(dataset.rows("validation").features), odd=True)
    theirs, (ours, seconds) = calibration(trees.vote(test.features)), on_sets(dataset, events)
    lead, error = paired_difference(test.label, ours, theirs)
    scores = [f"{100 * tagging_efficiency(test.label, qr).value:.2f}" for qr in (ours, theirs)]
    times = [duration(each) for each in (seconds, trees.seconds)]
    return [f"{events:,}", *scores, f"{100 * lead:+.2f} ± {100 * error:.2f}", *times]


def own_states() -> list[str]:
    """The states are made first, so that only their overlaps are timed."""
    random, states = np.random.default_rng(0), []
    mixing = symplectic.interferometer(np.linalg.qr(random.normal(size=(MODES, MODES)))[0] + 0j)
    for x in random.normal(0, 0.15, (1000, MODES)):
        gate = mixing @ symplectic.squeezing(x)
        states.append((gate @ np.append(x, x), gate @ gate.T))
    kernel: Any = GaussianStateKernel(lambda row: states[int(row[0])])
    ours, gram = timed(lambda: kernel(np.arange(len(states))[:, None]))
    theirs, row = timed(
        lambda: [fidelity(*states[0], *other, atol=1e300) for other in states[:200]]
    )
    assert np.allclose(gram[0, :200], np.real(row), atol=1e-6)
    ours, theirs = ours / (len(states) * (len(states) + 1) / 2), theirs / 200
    return [duration(ours), duration(theirs), f"{theirs / ours:,.0f}×"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, nargs="+", default=[2000, 40_000, 100_000])
    parser.add_argument("--seed", type=int, default=SEED)
    given = parser.parse_args()
    print_table([f"one pair of {MODES}-mode states", "thewalrus", "ratio"], [own_states()])
    with tempfile.TemporaryDirectory() as folder:
        sizes = {"train": max(given.events), "validation": 30_000, "test": 100_000}
        dataset = simulated(Path(folder), given.seed, **sizes)
        on_sets(dataset, 500)  # compiles
        print_table(
            ["events", "gaussian_tracks, %", "bdt, %", "lead", "training", "that of bdt"],
            (against_bdt(dataset, events) for events in given.events),
        )


if __name__ == "__main__":
    main()
