"""Does depth help the Gaussian map on all 130 features? The table in docs/results/papers.md.

Every depth has the same events. Its scale is the one with the best ε_eff on validation events,
found by climbing a ladder of median kernel values until both neighbours are worse.
"""

import argparse

import numpy as np
from measure import events, print_table

from quarkring import BoostedEnsemble, GaussianKernel, tagging_efficiency
from quarkring.learn.calibration import Calibration
from quarkring.quantum.scale import auto_scale
from quarkring.tagging.efficiency import paired_difference

MEDIANS = (0.003, 0.02, 0.08, 0.25, 0.5, 0.75, 0.9, 0.97)


def best_of_depth(depth: int, start: int, sizes: argparse.Namespace) -> tuple[int, np.ndarray]:
    """The best rung of the ladder, and qr of the test events there."""
    rows, flavour = events(sizes.members * sizes.events + sizes.validation + sizes.test)
    test, validation, train = np.split(
        np.arange(len(rows)), [sizes.test, sizes.test + sizes.validation]
    )
    kernel, scores, taggers = GaussianKernel(depth), {}, {}
    best = start
    while untried := [
        k for k in (best, best - 1, best + 1) if 0 <= k < len(MEDIANS) and k not in scores
    ]:
        rung = untried[0]
        scaled = rows * np.float32(auto_scale(kernel, rows[train], MEDIANS[rung]))
        ensemble = BoostedEnsemble(kernel, sizes.members).fit(scaled[train], flavour[train])
        vote = ensemble.decision_function(scaled[validation])
        calibration = Calibration.fit(vote, flavour[validation])
        scores[rung] = tagging_efficiency(flavour[validation], calibration(vote)).value
        taggers[rung] = ensemble, calibration, scaled[test]
        print(
            f"depth {depth}, median K {MEDIANS[rung]}: {scores[rung]:.2%} on validation", flush=True
        )
        best = max(scores, key=scores.__getitem__)
    ensemble, calibration, scaled = taggers[best]
    return best, calibration(ensemble.decision_function(scaled))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (
        ("members", 8),
        ("events", 1000),
        ("validation", 10_000),
        ("test", 30_000),
    ):
        parser.add_argument(f"--{name}", type=int, default=default)
    sizes = parser.parse_args()
    flavour = events(sizes.members * sizes.events + sizes.validation + sizes.test)[1][: sizes.test]
    rung, tags, rows = MEDIANS.index(0.25), {}, []
    for depth in (1, 2, 3, 4):
        rung, tags[depth] = best_of_depth(depth, rung, sizes)
        result = tagging_efficiency(flavour, tags[depth])
        gain, error = paired_difference(flavour, tags[depth], tags[1])
        score = f"{100 * result.value:.2f} ± {100 * result.error:.2f}"
        rows.append((depth, MEDIANS[rung], score, f"{100 * gain:+.2f} ± {100 * error:.2f}"))
    print_table(("depth", "best median K", "ε_eff, %", "minus depth 1, paired"), rows)


if __name__ == "__main__":
    main()
