"""`find_aperture` against AT: its speed beside AT's flood fill, and its areas beside AT's own.

    ./run python benchmarks/aperture.py speed|rounding [LATTICES] [--rings NAME ...]

LATTICES is a folder with any of the files in `rings.FILES`. Both sides have one core.
"""

import argparse
from collections.abc import Iterator
from itertools import combinations, product
from pathlib import Path

import at
import numpy as np
from measure import duration, print_table, timed
from rings import load_rings
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from quarkring import find_aperture
from quarkring.aperture.acceptance.flood_fill import flood_fill
from quarkring.aperture.acceptance.grid import Grid
from quarkring.aperture.acceptance.launch import find_range
from quarkring.aperture.lattice.equilibrium import with_usual_rf
from quarkring.aperture.tracking.tracker import Tracker

TURNS = 1000
PEER_GRID = (65, 33)
ROUNDING_RAYS, ROUNDING_DRAWS = 25, 20


def race(ring: at.Lattice) -> tuple[float, float, float]:
    """AT's seconds, ours, and the median ratio of its boundary's radius to ours.

    AT is given the range and the closed orbit. Our time includes finding them.
    """
    ours, found = timed(lambda: find_aperture(ring, TURNS), 2)
    tracker = Tracker(ring)
    reach = find_range(tracker, TURNS)
    options = {"offset": tracker.start(0, 0)[:, 0], "shift_zero": 0.0, "pool_size": 1}
    peer, (boundary, *_) = timed(
        lambda: at.get_acceptance(
            tracker.ring,
            ("x", "y"),
            PEER_GRID,
            (reach.x, reach.y),
            nturns=TURNS,
            grid_mode=at.GridMode.FLOODFILL,
            **options,
        ),
        1,
    )
    edge = np.interp(np.arctan2(boundary[1], boundary[0]), found.angles, found.radii)
    return peer, ours, float(np.median(np.hypot(*boundary) / edge))


def speed_rows(rings: dict[str, at.Lattice]) -> Iterator[list[str]]:
    ratios = []
    for name, ring in rings.items():
        row, races = [name], [race(ring), race(with_usual_rf(ring))]
        for peer, ours, radius in races:
            row += [duration(peer), duration(ours), f"{peer / ours:.0f}×", f"{radius:.2f}"]
        ratios.append([peer / ours for peer, ours, _ in races])
        yield row
    flat, full = gmean(ratios)
    yield ["**geometric mean**", "", "", f"**{flat:.0f}×**", "", "", "", f"**{full:.0f}×**", ""]


def edges(ring: at.Lattice, engine: str, grid: Grid) -> list[np.ndarray]:
    """The edge, in steps of the grid, from starting points that differ only in their last bits."""
    tracker, random, found = Tracker(ring, engine=engine), np.random.default_rng(0), []
    start = tracker.start(*grid.points)
    for _ in range(ROUNDING_DRAWS):
        moved = start.copy()
        moved[[0, 2]] *= 1 + 2.0**-52 * random.integers(-4, 5, moved[[0, 2]].shape)
        found.append(grid.first_outside(flood_fill(tracker.engine, grid, moved, TURNS).lost) + 0.5)
    return found


def rounding_rows(rings: dict[str, at.Lattice]) -> Iterator[list[str]]:
    for name, ring in rings.items():
        reach = find_range(Tracker(ring), TURNS)
        grid = Grid(reach.x, reach.y, ROUNDING_RAYS)
        ours, theirs = edges(ring, "fast", grid), edges(ring, "reference", grid)
        row = [name]
        for found in (theirs, ours):
            areas = [1e6 * grid.area(edge) for edge in found]
            row.append(f"{np.mean(areas):.1f} ± {np.std(areas, ddof=1):.1f}")
        for pairs in (combinations(theirs, 2), product(ours, theirs)):
            row.append(f"{np.mean([first != second for first, second in pairs]):.1%}")
        yield row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "rounding"])
    parser.add_argument("lattices", nargs="?", type=Path)
    parser.add_argument("--rings", nargs="+")
    arguments = parser.parse_args()
    rings = load_rings(arguments.lattices, arguments.rings)
    with threadpool_limits(1):
        if arguments.what == "speed":
            each = ["AT", "ours", "ratio", "AT's radius over ours"]
            headings = ["ring", *(f"{case}: {name}" for case in ("4D", "6D") for name in each)]
            print_table(headings, speed_rows(rings))
        else:
            areas = ["AT's area, mm²", "ours"]
            differing = ["rays that differ: AT against AT", "ours against AT"]
            print_table(["ring", *areas, *differing], rounding_rows(rings))


if __name__ == "__main__":
    main()
