"""The dynamic aperture of a ring: the edge of its connected stable region."""

import time
import warnings
from dataclasses import dataclass, replace
from typing import Any

import at
import numpy as np
import pandas as pd

from quarkring.aperture.acceptance.cases import Case
from quarkring.aperture.acceptance.flood_fill import Fates, flood_fill, scan
from quarkring.aperture.acceptance.grid import Grid
from quarkring.aperture.acceptance.launch import NEAREST, find_range, nothing_survives
from quarkring.aperture.lattice.chamber import StartOptics, start_optics
from quarkring.aperture.result import Plottable, location
from quarkring.aperture.tracking.audit import audit as audit_tracker
from quarkring.aperture.tracking.tracker import Tracker
from quarkring.errors import UserError, check_choice, check_count

METHODS = {"search": flood_fill, "scan": scan}
TOTALS = ("area", "area_err", "x_min", "x_max", "y_max", "particle_turns", "range_turns", "seconds")
WIDENING = 1.5
LARGEST_RANGE = 2.0  # m
LEAST_FILLING = 0.4  # of its range that the longest ray must reach, or the range is narrowed


@dataclass(frozen=True)
class Aperture(Plottable):
    """Lengths are metres from the closed orbit, and errors are standard deviations."""

    angles: np.ndarray  # atan2(y, x) of each ray, ascending
    radii: np.ndarray
    radii_err: np.ndarray
    area: float  # both half planes, in m²
    area_err: float
    x_min: float  # on the horizontal axis; negative
    x_max: float
    y_max: float  # on the vertical axis, on the nearer side
    survival: pd.DataFrame  # x, y, turns_survived of every point that was tracked to its end
    inner_losses: pd.DataFrame  # the same for losses inside the edge, which only a scan finds
    particle_turns: int  # all but `range_turns`
    range_turns: int  # spent on finding a range that holds the aperture
    seconds: float
    six_d: bool
    turns: int
    dp: float = 0.0
    location: str = location(None)
    optics: StartOptics | None = None  # at that location
    warnings: tuple[str, ...] = ()  # reasons not to rely on it, as sentences
    audit: dict[str, Any] | None = None

    _drawn_by = ("acceptance.plots", "draw_result")

    @property
    def acceptance(self) -> np.ndarray:
        """The invariants in m·rad of the nearer edge on the x axis, and of that on the y axis."""
        assert self.optics
        return np.asarray(self.optics.gamma * np.square([min(-self.x_min, self.x_max), self.y_max]))

    @property
    def points(self) -> pd.DataFrame:
        """A row for each ray: `angle, x, y, radius, radius_err`."""
        return pd.DataFrame(
            {
                "angle": self.angles,
                "x": self.radii * np.cos(self.angles),
                "y": self.radii * np.round(np.sin(self.angles), 15),
                "radius": self.radii,
                "radius_err": self.radii_err,
            }
        )

    def as_case(self) -> Case:
        """For the tables of the workflow."""
        points, optics = self.points, self.optics
        assert optics
        summary = {name: getattr(self, name) for name in TOTALS} | {
            "extreme_x_min": points["x"].min(),
            "extreme_x_max": points["x"].max(),
            "extreme_y": points["y"].abs().max(),
        }
        pairs = {"acceptance": self.acceptance, "beta": optics.beta, "chamber": optics.chamber}
        summary |= {f"{name}_{'xy'[k]}": pair[k] for name, pair in pairs.items() for k in (0, 1)}
        tables = {"points": points, "losses": self.inner_losses, "survival": self.survival}
        return Case(summary | {"warning": " ".join(self.warnings)}, tables, self.audit)


def find_aperture(
    ring: at.Lattice,
    turns: int = 1000,
    rays: int = 50,
    dp: float = 0.0,
    *,
    method: str = "search",
    six_d: bool | None = None,
    rf_voltage: float | None = None,
    observe: str | float | None = None,
    physical_apertures: bool = True,
    engine: str = "fast",
    processes: int | None = None,
    audit: bool = False,
) -> Aperture:
    """The edge of the stable region that holds the closed orbit, after `turns` turns.

    rays       in the upper half plane, and as many again below if the ring is not symmetric
    method     "scan" tracks 100 particles on every ray; "search" finds the same edge from fewer
    processes  threads for tracking; None is as many as NumPy may use. Results do not depend on it
    audit      compare the fast tracker with AT on a sample of the particles

    The other arguments are those of `Tracker`.
    """
    began = time.perf_counter()
    check_choice("aperture.method", method, list(METHODS))
    check_count("aperture.turns", turns)
    check_count("aperture.rays", rays, least=3)
    if processes is not None:
        check_count("processes", processes)
    tracker = Tracker(ring, dp, six_d, observe, physical_apertures, rf_voltage, engine, processes)
    reach = find_range(tracker, turns)
    grid = Grid(reach.x, reach.y, rays, full_circle=not tracker.symmetric)
    found = measure(tracker, grid, turns, method)
    if audit:
        x, y = found.points[["x", "y"]].to_numpy().T[:, None] * np.linspace(0.5, 1.5, 10)[:, None]
        found = replace(found, audit=audit_tracker(tracker, tracker.start(x, y, reach.y), turns))
    for sentence in found.warnings:
        warnings.warn(sentence, stacklevel=2)
    return replace(
        found,
        dp=tracker.dp,
        location=location(observe),
        optics=start_optics(tracker.ring),
        range_turns=found.range_turns + reach.particle_turns,
        seconds=time.perf_counter() - began,
    )


def measure(tracker: Tracker, grid: Grid, turns: int, method: str = "search") -> Aperture:
    """The aperture on a grid, whose range is changed until the aperture fits it."""
    began, range_turns, widened = time.perf_counter(), 0, False
    while True:
        start = tracker.start(grid.points[0], grid.points[1], grid.y_range)
        fates = METHODS[method](tracker.engine, grid, start, turns)
        edge = grid.first_outside(fates.lost)
        if edge.max() == grid.steps:
            grid, widened = grid.widened(WIDENING), True
        elif edge.max() < LEAST_FILLING * grid.steps and not widened:
            grid = grid.widened(1.1 * (edge.max() + 1) / grid.steps)
        else:
            break
        range_turns += fates.particle_turns
        if min(grid.x_range, grid.y_range) > LARGEST_RANGE:
            raise UserError(
                f"Nothing limits the aperture: particles survive {LARGEST_RANGE:g} m from the "
                "closed orbit. Check that the lattice has its sextupoles or physical apertures."
            )
        if max(grid.x_range, grid.y_range) < NEAREST:
            raise nothing_survives(turns)
    strides = edge + 0.5
    x_min, x_max, y_max = grid.on_axes(strides)
    return Aperture(
        angles=grid.angles,
        radii=grid.radii(strides),
        radii_err=grid.radii(np.full(len(edge), 12**-0.5)),
        area=grid.area(strides),
        area_err=grid.area_error(strides),
        x_min=x_min,
        x_max=x_max,
        y_max=y_max,
        survival=_table(grid, fates, fates.lost | (fates.age == turns)),
        inner_losses=_table(grid, fates, fates.lost & (np.arange(grid.steps) < edge[:, None])),
        particle_turns=fates.particle_turns,
        range_turns=range_turns,
        seconds=time.perf_counter() - began,
        six_d=tracker.six_d,
        turns=turns,
        warnings=tuple(tracker.warnings(turns)),
    )


def _table(grid: Grid, fates: Fates, chosen: np.ndarray) -> pd.DataFrame:
    x, y = grid.points[:, chosen]
    return pd.DataFrame({"x": x, "y": y, "turns_survived": fates.age[chosen]})
