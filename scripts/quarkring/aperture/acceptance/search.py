"""The dynamic aperture of a ring: the edge of its connected stable region."""

import time
from dataclasses import dataclass, replace
from typing import Any

import at
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from quarkring.aperture.acceptance.chaos import check_classifier
from quarkring.aperture.acceptance.edge_search import EdgeSearch
from quarkring.aperture.acceptance.grid import Grid
from quarkring.aperture.acceptance.grid_state import GridState, TracksParticles
from quarkring.aperture.acceptance.launch import find_range
from quarkring.aperture.tracking.pool import TrackingPool
from quarkring.aperture.tracking.tracker import Tracker
from quarkring.errors import UserError, check_choice, check_count, check_positive
from quarkring.progress import progress

DEFAULT_CLASSIFIER = "gaussian"
TOLERANCE = 0.012
WIDENING = 1.5
LARGEST_RANGE = 2.0  # m
ERROR_SPAN = 0.25  # rad; set so that `area_err` matches the errors found against dense scans


@dataclass(frozen=True)
class Aperture:
    """Lengths are metres from the closed orbit, and errors are standard deviations."""

    angles: np.ndarray  # atan2(y, x) of each ray, ascending
    radii: np.ndarray
    radii_err: np.ndarray
    confirmed: np.ndarray  # a particle within two steps inside the edge survived all the turns
    area: float  # both half planes, in m²
    area_err: float
    inner_losses: pd.DataFrame  # x, y, turns_survived of the losses met inside the edge
    particle_turns: int  # all but `range_turns`
    range_turns: int  # spent on finding a range that holds the aperture
    seconds: float

    @property
    def points(self) -> pd.DataFrame:
        """A row for each ray: `angle, x, y, radius, radius_err, confirmed`."""
        return pd.DataFrame(
            {
                "angle": self.angles,
                "x": self.radii * np.cos(self.angles),
                "y": self.radii * np.round(np.sin(self.angles), 15),
                "radius": self.radii,
                "radius_err": self.radii_err,
                "confirmed": self.confirmed,
            }
        )


def find_aperture(
    ring: at.Lattice,
    turns: int = 1000,
    rays: int = 50,
    dp: float = 0.0,
    *,
    method: str = "search",
    classifier: Any = None,
    tolerance: float = TOLERANCE,
    six_d: bool = False,
    observe: str | float | None = None,
    physical_apertures: bool = True,
    processes: int | None = None,
    seed: int = 0,
) -> Aperture:
    """The edge of the stable region that holds the closed orbit, after `turns` turns.

    rays        in the upper half plane, and as many again below if the ring is not symmetric
    method      "search" tracks only what it needs; "scan" tracks 100 particles on every ray
    classifier  judges particles by their first turns: "gaussian", "qubit", "vqc", "logistic", or
                a scikit-learn classifier, which is cloned
    tolerance   the search stops when it expects this mean relative error of the radii
    processes   for tracking; None is every core on Linux. Results do not depend on it
    seed        for a classifier that draws random numbers and has no seed of its own

    `dp`, `six_d`, `observe` and `physical_apertures` are those of `Tracker`.
    """
    began = time.perf_counter()
    classifier = DEFAULT_CLASSIFIER if classifier is None else classifier
    check_choice("aperture.method", method, ("search", "scan"))
    check_classifier(classifier)
    check_positive("tolerance", tolerance)
    check_count("aperture.turns", turns)
    check_count("aperture.rays", rays, least=3)
    if processes is not None:
        check_count("processes", processes)
    tracker = Tracker(ring, dp, six_d, observe, physical_apertures)
    reach = find_range(tracker, turns)
    grid = Grid(reach.x, reach.y, rays, full_circle=not tracker.symmetric)
    # The matrices are too small to gain from threads, and a last bit can change what is tracked.
    with TrackingPool(tracker, processes) as pool, threadpool_limits(1):
        found = measure(pool, grid, turns, method, classifier, tolerance, seed)
    range_turns = found.range_turns + reach.particle_turns
    return replace(found, range_turns=range_turns, seconds=time.perf_counter() - began)


def measure(
    tracker: TracksParticles,
    grid: Grid,
    turns: int,
    method: str = "search",
    classifier: Any = DEFAULT_CLASSIFIER,
    tolerance: float = TOLERANCE,
    seed: int = 0,
) -> Aperture:
    """The aperture within a grid's range, which is widened until it holds the aperture."""
    began, range_turns = time.perf_counter(), 0
    while True:
        if method == "scan":
            grid_state = _scan(tracker, grid, turns)
            edge = grid.first_outside(grid_state.lost)
            variance = np.zeros(len(edge))
        else:
            edge_search = EdgeSearch(tracker, grid, turns, classifier, seed)
            edge_search.run(tolerance)
            grid_state, edge = edge_search.grid_state, edge_search.edge
            variance = edge_search.posterior.deviation(edge, 2)
        beyond = np.arange(grid.steps) >= edge[:, None]
        if not (
            (edge == grid.steps) | grid_state.survived[:, -1] & ~(grid_state.lost & beyond).any(1)
        ).any():
            break
        range_turns += grid_state.particle_turns
        grid = grid.widened(WIDENING)
        if min(grid.x_range, grid.y_range) > LARGEST_RANGE:
            raise UserError(
                f"Nothing limits the aperture: particles survive {LARGEST_RANGE:g} m from the "
                "closed orbit. Check that the lattice has its sextupoles or physical apertures."
            )
    strides, error = edge + 0.5, np.sqrt(variance + 1 / 12)  # 1/12 for the width of a step
    inner = grid_state.lost & ~beyond
    x, y = grid.points[:, inner]
    return Aperture(
        angles=grid.angles,
        radii=grid.radii(strides),
        radii_err=grid.radii(error),
        confirmed=grid_state.confirms(edge),
        area=grid.area(strides),
        area_err=_area_error(grid, strides, variance),
        inner_losses=pd.DataFrame({"x": x, "y": y, "turns_survived": grid_state.age[inner]}),
        particle_turns=grid_state.particle_turns,
        range_turns=range_turns,
        seconds=time.perf_counter() - began,
    )


def _scan(tracker: TracksParticles, grid: Grid, turns: int) -> GridState:
    grid_state, steps = GridState(tracker, grid, turns), np.arange(grid.steps)
    for step in progress(steps[::-1], what="scanning", unit="steps"):
        grid_state.advance(np.broadcast_to(steps == step, grid.shape), turns)
    return grid_state


def _area_error(grid: Grid, strides: np.ndarray, variance: np.ndarray) -> float:
    """The search's errors are shared by nearby rays; those of rounding to a step are not."""
    slopes = 2 * grid.sectors * strides
    apart = np.abs(np.angle(np.exp(1j * (grid.phases[:, None] - grid.phases))))
    errors = slopes * np.sqrt(variance)
    return float(np.sqrt(errors @ np.exp(-apart / ERROR_SPAN) @ errors + slopes @ slopes / 12))
