"""Print the built-in ring's optics and aperture at other numbers of integration steps.

    ./run python resources/ring/convergence.py

The magnets stay as matched. It takes a few seconds.
"""

from pathlib import Path

import at
import numpy as np

from quarkring import load_ring
from quarkring.aperture.acceptance.grid import Grid
from quarkring.aperture.acceptance.search import Aperture, measure
from quarkring.aperture.lattice.rings import optics
from quarkring.aperture.tracking.tracker import Tracker

TURNS = 1000
GRID = Grid(0.03, 0.02, rays=50)  # m; one grid for all, whose rim is outside the aperture


def with_steps(factor: float) -> at.Lattice:
    ring = load_ring(Path(__file__).with_name("builtin.json"))
    for magnet in ring.select(at.Multipole):
        magnet.NumIntSteps = max(1, int(factor * magnet.NumIntSteps))
    return ring


def aperture(ring: at.Lattice, shift: float = 0.0) -> Aperture:
    return measure(Tracker(ring, threads=1), GRID.widened(1 + shift), TURNS)


def main() -> None:
    finest = aperture(with_steps(4))
    print("| steps | tunes | chromaticities | area | edge differs by |")
    print("|---|---|---|---|---|")
    # The edge is chaotic. Moving the grid by a hair shows how much of a difference is only that.
    cases = {"× ½": (0.5, 0), "× 1": (1, 0), "× 2": (2, 0), "× 4": (4, 0), "× 4, moved": (4, 1e-4)}
    for label, (factor, shift) in cases.items():
        ring = with_steps(factor)
        figures = optics(ring)
        found = aperture(ring, shift)
        print(
            f"| {label} | {figures['tune_x']:.4f}, {figures['tune_y']:.4f} "
            f"| {figures['chromaticity_x']:.2f}, {figures['chromaticity_y']:.2f} "
            f"| {found.area / finest.area:.3f} "
            f"| {np.mean(np.abs(found.radii / finest.radii - 1)):.1%} |"
        )


if __name__ == "__main__":
    main()
