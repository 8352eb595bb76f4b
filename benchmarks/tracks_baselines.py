"""Search the main settings of a baseline, by its loss on validation events.

    OMP_NUM_THREADS=1 ./run python benchmarks/tracks_baselines.py bdt

The search takes one setting at a time, and steps along its values from the best so far for as long
as the loss falls. No test event is read.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sklearn.metrics import log_loss
from tracks_common import defaults, fitted, simulated

from quarkring import tagging_efficiency

SEED = 501
# For each setting: where the search starts, and its values in order.
SPACES: dict[str, dict[str, tuple[Any, list[Any]]]] = {
    "bdt": {
        "random_cuts": (False, [False, True]),
        "feature_fraction": (0.2, [0.2, 0.4]),
        "leaves": (63, [31, 63, 127]),
        "min_leaf": (200, [200, 1000]),
        "learning_rate": (0.1, [0.05, 0.1]),
    },
    "dnn": {
        "l2": (0.03, [0.003, 0.01, 0.03, 0.1, 0.3, 1]),
        "learning_rate": (0.001, [0.0003, 0.001, 0.003, 0.01]),
        "hidden": ([128] * 2, [[64] * 2, [128] * 2, [128] * 3, [256] * 3, [256] * 4]),
        "batch": (256, [128, 256, 512]),
    },
}


def descend(
    space: dict[str, tuple[Any, list[Any]]], loss: Callable[[dict[str, Any]], float]
) -> dict[str, Any]:
    best = {key: start for key, (start, _) in space.items()}
    lowest = loss(best)
    for key, (start, values) in space.items():
        at = values.index(start)
        for onward in (values[at + 1 :], values[:at][::-1]):
            for value in onward:
                if (found := loss(best | {key: value})) >= lowest:
                    break
                best, lowest = best | {key: value}, found
            if best[key] != start:
                break
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=SPACES)
    parser.add_argument("--events", type=int, default=100_000)
    parser.add_argument("--folder", type=Path, help="keeps the events for another run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, space = arguments.folder or Path(scratch), SPACES[arguments.model]
        dataset = simulated(folder, SEED, train=arguments.events, validation=30_000, test=1000)
        validation = dataset.rows("validation")

        def loss(changes: dict[str, Any]) -> float:
            model = fitted(defaults(arguments.model, arguments.events) | changes, dataset)
            vote = model.vote(validation.features)
            value = log_loss(validation.label, (1 + vote) / 2)
            eff = tagging_efficiency(validation.label, vote).value
            cells = [*changes.values(), f"{value:.4f}", f"{eff:.2%}", f"{model.seconds:.0f} s"]
            print(f"| {' | '.join(map(str, cells))} |", flush=True)
            return value

        print(f"| {' | '.join(space)} | loss | ε_eff | fit |\n{'|---' * (len(space) + 3)}|")
        print(f"\nBest: {descend(space, loss)}")


if __name__ == "__main__":
    main()
