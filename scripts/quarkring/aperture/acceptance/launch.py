"""Where to start particles: a range that holds the aperture, and the study's rays within it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from quarkring.aperture.tracking.tracker import Tracker
from quarkring.errors import UserError, check_count

# An aperture only shrinks with more turns, so a few turns give a range that holds it.
PROBE_TURNS = 64
FARTHEST = 0.95  # m; AT calls a particle lost at 1 m
NEAREST = 1e-8  # m; AT finds a closed orbit to no better than this
WIDEST_EXCURSION = 0.4  # m; a survivor that swings further is bounded only by AT's limit
COARSE, FINE = 2.0, 1.1  # ratios of one rung to the next on the way in along an axis
RUNGS = 8  # tried together
MARGIN = 1.06
RIM_PROBES = 37  # in the half plane

PILOT_RAYS = 12
PILOT_HALVINGS = 6
ZONE_EDGES = np.linspace(0, 1, 4)
# Pairs of the ratio of one zone's density to the one within it, and of the ellipse to one that just
# covers the aperture. A lopsided aperture fills little of its ellipse, and needs a gentler rise.
LAYOUTS = [
    *((growth, 1.0) for growth in np.linspace(1.05, 1.5, 46)),
    *((1.5, size) for size in np.geomspace(1, 2, 140)),
]


@dataclass(frozen=True)
class Range:
    """Half-axes, in metres, of an ellipse about the closed orbit on which particles are lost."""

    x: float
    y: float
    particle_turns: int


class _Probe:
    """Tells which starting points survive, and counts the cost."""

    def __init__(self, tracker: Tracker, turns: int) -> None:
        self.tracker, self.turns, self.particle_turns = tracker, turns, 0
        self.height = FARTHEST  # of the aperture, once it is known

    def survive(self, points: np.ndarray) -> np.ndarray:
        x, y = points.reshape(-1, 2).T
        start = self.tracker.start(x, y, self.height)
        tracked = self.tracker.engine.track(start, self.turns, path_length=False)
        self.particle_turns += tracked.particle_turns
        return tracked.turns_survived == self.turns


def directions(rays: int, symmetric: bool) -> np.ndarray:
    """(rays, 2) unit vectors at rising angles: over [0, π] if symmetric, otherwise (−π, π]."""
    angles = np.linspace(0, np.pi, rays) if symmetric else np.linspace(-np.pi, np.pi, rays + 1)[1:]
    units = np.column_stack([np.cos(angles), np.sin(angles)])
    return np.where(np.abs(units) < 1e-12, 0.0, units)


def find_range(tracker: Tracker, turns: int) -> Range:
    """An ellipse a little larger than the aperture.

    Losses are quick and survivors expensive, so the search comes from outside. It steps in along
    each axis until a particle survives, then widens the ellipse until none does on its rim.
    """
    check_count("aperture.turns", turns)
    probe = _Probe(tracker, min(turns, PROBE_TURNS))
    vertical = [_outermost_survivor(probe, 0, y) for y in ((1,) if tracker.symmetric else (1, -1))]
    probe.height = abs(vertical[0][1])
    inside = np.array([*(_outermost_survivor(probe, x, 0) for x in (1, -1)), *vertical])
    rim = directions(RIM_PROBES if tracker.symmetric else 2 * RIM_PROBES - 2, tracker.symmetric)
    x, y = _enclose(probe, FINE * inside, rim)
    return Range(float(x), float(y), probe.particle_turns)


def _outermost_survivor(probe: _Probe, x: float, y: float) -> np.ndarray:
    """The first survivor on the way in along an axis, to within a factor of FINE."""
    axis = np.array([x, y], float)
    lost, radius = FARTHEST * FINE, FARTHEST
    for ratio in (COARSE, FINE):
        while True:
            rungs = radius / ratio ** np.arange(RUNGS)
            if (survive := probe.survive(np.outer(rungs, axis))).any():
                break
            lost, radius = rungs[-1], rungs[-1] / ratio
            if radius < NEAREST:
                raise nothing_survives(probe.turns)
        first = int(survive.argmax())
        found, radius = rungs[first], (rungs[first - 1] if first else lost) / FINE
    if found < NEAREST:
        raise nothing_survives(probe.turns)
    point = found * axis
    start = probe.tracker.start(point[0], point[1], probe.height)
    if probe.tracker.excursion(start, 4)[0] > WIDEST_EXCURSION:
        raise _never_lost("horizontal" if x else "vertical", found)
    probe.particle_turns += 4
    return point


def nothing_survives(turns: int) -> UserError:
    return UserError(
        f"No particle survives {turns} turns, even {NEAREST:g} m from the closed orbit. Check the "
        "lattice's tunes, sextupoles and physical apertures."
    )


def _never_lost(plane: str, radius: float) -> UserError:
    return UserError(
        f"Nothing limits the {plane} aperture: particles {radius:.2g} m from the closed orbit "
        "survive, up to AT's limit of 1 m anywhere in the ring. Check that the lattice has its "
        "sextupoles, or give it physical apertures."
    )


def _enclose(probe: _Probe, points: np.ndarray, rim: np.ndarray) -> np.ndarray:
    """Half-axes of a small ellipse that holds `points`, and is lost in each direction of `rim`."""
    while True:
        half_axes = MARGIN * _smallest_ellipse(points)
        if half_axes.max() > 1:
            raise _never_lost("horizontal" if half_axes[0] > 1 else "vertical", FARTHEST)
        survivors = (rim * half_axes)[probe.survive(rim * half_axes)]
        if len(survivors) == 0:
            return half_axes
        points = np.vstack([points, survivors])


def _smallest_ellipse(points: np.ndarray) -> np.ndarray:
    """Half-axes of the upright ellipse about the origin that holds the points in the least area."""
    stretch = np.geomspace(0.7, 1 / 0.7, 41)
    shapes = np.abs(points).max(axis=0) * np.column_stack([stretch, 1 / stretch])
    sizes = np.linalg.norm(points / shapes[:, None], axis=2).max(axis=1)
    return shapes[sizes.argmin()] * sizes.min()


def launch(tracker: Tracker, particles: int, rays: int, turns: int) -> pd.DataFrame:
    """The starting points `ray, x, y` of the study, ray by ray and from the inside out.

    Rays are evenly spaced on an ellipse that covers the aperture. Each has three zones of equal
    length and rising density. A pilot search sizes the ellipse so that about half survive.
    """
    check_count("aperture.particles", particles)
    check_count("aperture.rays", rays, least=3)
    if particles < len(ZONE_EDGES[1:]) * rays:
        raise UserError(
            f"aperture.particles is {particles}, fewer than 3 on each of {rays} rays; raise it or "
            "lower aperture.rays."
        )
    reach = find_range(tracker, turns)
    probe = _Probe(tracker, turns)
    probe.height = reach.y
    units = directions(rays, tracker.symmetric)
    edges = _pilot_edges(probe, np.array([reach.x, reach.y]), min(rays, PILOT_RAYS))
    half_axes = _enclose(probe, edges, units)
    stable = _stable_radii(edges / half_axes, units)

    def imbalance(layout: tuple[float, float]) -> float:
        growth, size = layout
        return abs(np.interp(stable / size, ZONE_EDGES, _shares(growth)).mean() - 0.5)

    growth, size = min(LAYOUTS, key=imbalance)
    shares, half_axes = _shares(growth), size * half_axes

    counts = np.diff(np.arange(rays + 1) * particles // rays)
    radii = [np.interp(np.arange(1, count + 1) / count, shares, ZONE_EDGES) for count in counts]
    ray = np.repeat(np.arange(rays), counts)
    x, y = (np.concatenate(radii)[:, None] * units[ray] * half_axes).T
    return pd.DataFrame({"ray": ray, "x": x, "y": y})


def _pilot_edges(probe: _Probe, half_axes: np.ndarray, rays: int) -> np.ndarray:
    """Points on the edge of the aperture after all the turns, by bisection on a few rays."""
    tips = half_axes * directions(rays | 1, probe.tracker.symmetric)
    inner, outer = np.zeros(len(tips)), np.ones(len(tips))
    for _ in range(PILOT_HALVINGS):
        middle = (inner + outer) / 2
        survive = probe.survive(middle[:, None] * tips)
        inner, outer = np.where(survive, middle, inner), np.where(survive, outer, middle)
    return (inner + outer)[:, None] / 2 * tips


def _stable_radii(edges: np.ndarray, units: np.ndarray) -> np.ndarray:
    """The distance to the edge in each direction, interpolated between the pilot's rays."""
    return np.interp(
        np.arctan2(units[:, 1], units[:, 0]),
        np.arctan2(edges[:, 1], edges[:, 0]),
        np.linalg.norm(edges, axis=1),
        period=2 * np.pi,
    )


def _shares(growth: float) -> np.ndarray:
    """The share of a ray's particles within each of ZONE_EDGES."""
    within = np.cumsum([0, 1, growth, growth**2])
    return within / within[-1]
