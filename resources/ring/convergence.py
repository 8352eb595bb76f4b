"""Print the built-in ring's optics, aperture and cost at other numbers of integration steps.

    ./run python resources/ring/convergence.py

The magnets stay as matched. It takes about two minutes on one core.
"""

import time
from pathlib import Path

import at
import numpy as np

from quarkring.aperture.acceptance.launch import directions
from quarkring.aperture.lattice.loading import load_ring
from quarkring.aperture.lattice.rings import optics
from quarkring.aperture.tracking.tracker import Tracker

TURNS = 1000
RAYS = directions(25, symmetric=True) * [0.026, 0.013]  # m; their tips are outside the aperture
STEP = 0.015  # of a ray
IN_A_ROW = 3  # survivors, so that a lone one among the losses is not taken for the edge


def with_steps(factor: float) -> at.Lattice:
    ring = load_ring(Path(__file__).with_name("builtin.json"))
    for magnet in ring.select(at.Multipole):
        magnet.NumIntSteps = max(1, int(factor * magnet.NumIntSteps))
    return ring


def edges(ring: at.Lattice, shift: float = 0.0) -> tuple[np.ndarray, float]:
    """The edge on each ray, coming from outside, and the CPU seconds of a particle-turn."""
    tracker = Tracker(ring)
    radii, survivors = np.full(len(RAYS), 1.0 + shift), np.zeros(len(RAYS), int)
    cost, began = 0, time.process_time()
    while (going := survivors < IN_A_ROW).any():
        radii[going] -= STEP
        tracked = tracker.advance(tracker.start(*(radii[:, None] * RAYS)[going].T), TURNS)
        survivors[going] = np.where(tracked.turns_survived == TURNS, survivors[going] + 1, 0)
        cost += tracked.particle_turns
    return radii + (IN_A_ROW - 1) * STEP, (time.process_time() - began) / cost


def main() -> None:
    finest = edges(with_steps(4))
    print("| steps | tunes | chromaticities | area | edge differs by | ms a particle-turn |")
    print("|---|---|---|---|---|---|")
    # The edge is chaotic. Moving the grid by a hair shows how much of a difference is only that.
    cases = {"× ½": (0.5, 0), "× 1": (1, 0), "× 2": (2, 0), "× 4": (4, 0), "× 4, moved": (4, 1e-4)}
    for label, (factor, shift) in cases.items():
        ring = with_steps(factor)
        figures = optics(ring)
        radii, seconds = finest if label == "× 4" else edges(ring, shift)
        print(
            f"| {label} | {figures['tune_x']:.4f}, {figures['tune_y']:.4f} "
            f"| {figures['chromaticity_x']:.2f}, {figures['chromaticity_y']:.2f} "
            f"| {np.sum(radii**2) / np.sum(finest[0] ** 2):.3f} "
            f"| {np.mean(np.abs(radii / finest[0] - 1)):.1%} | {1e3 * seconds:.3f} |"
        )


if __name__ == "__main__":
    main()
