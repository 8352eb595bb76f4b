"""The exported track tagger on one event per call, and the fit of a control sample.

OMP_NUM_THREADS=1 ./run python benchmarks/analysis.py results/tagging/tracks/model.npz
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from measure import duration, print_table, timed
from tracks_common import simulated

from quarkring import calibrate_on_control, load_model
from quarkring.learn.export.graph import runner
from quarkring.tagging.control.toy import signal_side

CALLS, CONTROL_EVENTS = 1000, 50_000
FREE = ["width", "bias"]
RESOLUTIONS: dict[str, Any] = {
    "one Gaussian, fixed": None,
    "one Gaussian, 2 free parameters": [{"free": FREE}],
    "two Gaussians, 4 free parameters": [
        {"free": FREE},
        {"fraction": 0.2, "width": 2, "free": FREE},
    ],
}


def one_at_a_time(tag: Callable[[np.ndarray], Any], rows: np.ndarray) -> float:
    return timed(lambda: [tag(rows[k : k + 1]) for k in range(CALLS)])[0] / CALLS


def fits(qr: np.ndarray, flavour: np.ndarray) -> Iterator[list[str]]:
    side = signal_side(flavour, np.random.default_rng(0))
    columns = side["signal_flavour"], side["DeltaT"], side["DeltaTErr"], side["sweight"]
    for name, resolution in RESOLUTIONS.items():
        seconds, fit = timed(partial(calibrate_on_control, qr, *columns, resolution=resolution), 1)
        yield [name, duration(seconds), f"{100 * fit.value:.1f} ± {100 * fit.error:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    model = load_model(parser.parse_args().model)
    with tempfile.TemporaryDirectory() as folder:
        sizes = {"train": 100, "validation": 100, "test": CONTROL_EVENTS}
        events = simulated(Path(folder), 5, **sizes).rows("test")
        check = model.to_onnx(graph := Path(folder, "model.onnx"), events.features[:CALLS])
        exported, python = (
            one_at_a_time(tag, events.features)
            for tag in (runner(graph.read_bytes()), model.decision_function)
        )
        found = duration(exported), duration(python), f"{python / exported:.1f}×"
        print_table(
            ["onnxruntime", "Python", "ratio", "largest difference"],
            [[*found, f"{check['largest_difference']:.0e}"]],
        )
        qr = model.decision_function(events.features)
        print_table(["resolution", "time", "ε_eff, %"], fits(qr, events.label))


if __name__ == "__main__":
    main()
