"""The modes of `at.get_acceptance`, replayed and run, and the paper's method, against a truth."""

import multiprocessing
import resource
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from unittest import mock

import at
import numpy as np
from at.acceptance.boundary import get_grid_boundary, grid, grid_configuration
from scipy import ndimage
from sklearn.svm import SVC

from quarkring.aperture.acceptance.grid import Grid
from quarkring.aperture.acceptance.grid_state import GridState, TracksParticles
from quarkring.aperture.tracking.tracker import OFF_MID_PLANE, Tracker

# A replay takes particles within this share of the true edge to survive, without tracking them.
# That can only flatter a peer, by hiding the thin resonance lines that would mislead it.
PRESUMED = 0.95
FINE = np.linspace(0, 1.5, 1501)  # along a ray, in units of the range


@dataclass(frozen=True)
class Truth:
    """The dense scan's edge, on each ray of `grid` and in units of the range."""

    grid: Grid
    edge: np.ndarray
    turns: int

    @property
    def half_axes(self) -> np.ndarray:
        return np.array([[self.grid.x_range], [self.grid.y_range]])

    def error(self, radii: np.ndarray) -> float:
        return float(np.abs(radii / self.edge - 1).mean())

    def excess_area(self, radii: np.ndarray) -> float:
        return self.grid.area(radii) / self.grid.area(self.edge) - 1

    def on_rays(self, points: np.ndarray) -> np.ndarray:
        """A boundary's (2, N) points in units of the range, interpolated to the truth's rays."""
        phases = np.arctan2(np.abs(points[1]), points[0])
        order = np.argsort(phases)
        return np.interp(self.grid.phases, phases[order], np.hypot(*points)[order])

    def first_crossing(self, lost: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """On each ray, where `lost`, a function of (2, N) points, first is true."""
        unit = np.array([np.cos(self.grid.phases), np.sin(self.grid.phases)])
        found = lost((unit[:, :, None] * FINE).reshape(2, -1)).reshape(-1, len(FINE))
        return np.where(found.any(axis=1), FINE[found.argmax(axis=1)], FINE[-1])


def dense_edge(tracker: TracksParticles, grid: Grid, turns: int) -> Truth:
    """A dense scan's edge, exactly, from tracking only what touches a loss joined to the rim."""
    grid_state, rim = GridState(tracker, grid, turns), np.arange(grid.steps) == grid.steps - 1
    while (
        front := (rim | grid.around(grid_state.lost)) & ~grid_state.lost & ~grid_state.survived
    ).any():
        grid_state.advance(front, turns)
    return Truth(grid, (grid.first_outside(grid_state.lost) + 0.5) / grid.steps, turns)


class Fates:
    """Whether particles survive, by their launch points in units of the range; counts the cost.

    With `presumed=1` nothing is tracked: all inside the true edge survive, and losses are free.
    """

    class TooDear(Exception):
        """The cost has passed the ceiling."""

    def __init__(
        self,
        tracker: TracksParticles,
        truth: Truth,
        ceiling: float = np.inf,
        presumed: float = PRESUMED,
    ) -> None:
        self.tracker, self.truth, self.ceiling, self.presumed = tracker, truth, ceiling, presumed
        self.particle_turns = 0

    def __call__(self, points: np.ndarray, lift: float = OFF_MID_PLANE) -> np.ndarray:
        truth = self.truth
        edge = np.interp(np.arctan2(np.abs(points[1]), points[0]), truth.grid.phases, truth.edge)
        survive = np.hypot(*points) < self.presumed * edge
        self.particle_turns += truth.turns * int(survive.sum())
        self._check_cost()
        if self.presumed == 1:
            return survive
        x, y = points[:, ~survive] * truth.half_axes
        tracked = self.tracker.advance(self.tracker.start(x, y + lift), truth.turns)
        self.particle_turns += tracked.particle_turns
        survive[~survive] = tracked.turns_survived == truth.turns
        self._check_cost()
        return survive

    def _check_cost(self) -> None:
        if self.particle_turns > self.ceiling:
            raise self.TooDear


@dataclass(frozen=True)
class Setting:
    """Arguments of `at.get_acceptance`. `step` scales the amplitudes: RECURSIVE's first step."""

    mode: str
    points: tuple[int, int]
    step: float = 1.0

    @property
    def square_flood(self) -> bool:
        """Whether it is a flood fill whose cells have the shape of the range."""
        return self.mode == "FLOODFILL" and self.points[0] == 2 * self.points[1] - 1

    def __str__(self) -> str:
        step = f", first step {self.step:g}" if self.mode == "RECURSIVE" else ""
        return f"{self.mode} {self.points[0]} × {self.points[1]}{step}"


def families() -> Iterator[list[Setting]]:
    """Runs of settings, each from coarse to fine. Most grids share their points with others."""
    sizes = (4, 6, 8, 12, 16, 24, 32, 48, 64, 96)
    for wide in (1, 2, 4):
        for mode in ("FLOODFILL", "CARTESIAN"):
            yield [Setting(mode, (wide * n + 1, n + 1)) for n in sizes]
    yield [Setting("FLOODFILL", (2 * n + 1, n + 1)) for n in (10, 20, 40)]
    rays = (5, 7, 9, 13, 17, 25, 49)
    for radii in (11, 21, 26, 51, 101):
        yield [Setting("RADIAL", (radii, n)) for n in rays]
    for step in (1.0, 0.5):
        for resolution in (8, 16, 32, 64):
            yield [Setting("RECURSIVE", (resolution, n), step) for n in rays]


def replay(setting: Setting, fates: Fates) -> list[np.ndarray]:
    """Radii on the truth's rays, for each sensible reading of the particles that AT would track."""
    if setting.mode == "RADIAL":
        return _radial(setting, fates)
    if setting.mode == "RECURSIVE":
        return _recursive(setting, fates)
    points = _cartesian(setting)
    if setting.mode == "CARTESIAN":
        survive = fates(points.reshape(2, -1)).reshape(setting.points)
        return [_contour(~survive, fates.truth), *_as_at_draws_it(setting, survive, fates.truth)]
    lost, seen = np.zeros((2, *setting.points), bool)
    front = ~ndimage.binary_erosion(~seen)  # all four sides, the mid-plane among them
    while front.any():
        lost[front] = ~fates(points[:, front])
        seen |= front
        front = ndimage.binary_dilation(lost) & ~seen
    return [_contour(lost, fates.truth), fates.truth.on_rays(points[:, seen & ~lost])]


def run(setting: Setting, tracker: Tracker, truth: Truth) -> tuple[list[np.ndarray], int]:
    """The real `at.get_acceptance` on one core: its readings and particle-turns."""
    ring, half_axes = tracker.ring, truth.half_axes
    with _counted() as spent:
        boundary, survived, tracked = at.get_acceptance(
            ring,
            ("x", "y"),
            setting.points,
            setting.step * half_axes.ravel(),
            nturns=truth.turns,
            offset=tracker.orbit + np.array([0, 0, OFF_MID_PLANE, 0, 0, 0]),
            shift_zero=0.0,
            grid_mode=at.GridMode[setting.mode],
            **({"pool_size": 1} if setting.mode == "FLOODFILL" else {}),
        )
    boundary, survived, tracked = (p / half_axes for p in (boundary, survived, tracked))
    readings = [truth.on_rays(boundary)]
    if setting.mode in ("RADIAL", "RECURSIVE"):
        readings.append(readings[0] + _resolution(setting, truth) / 2)
    else:
        lost = np.zeros(setting.points, bool)
        lost[tuple(np.rint(_indices(tracked, lost.shape)).astype(int))] = True
        lost[tuple(np.rint(_indices(survived, lost.shape)).astype(int))] = False
        readings.append(_contour(lost, truth))
    return readings, spent.value


def paper(fates: Fates, labels: int, seed: int) -> np.ndarray:
    """Label random points of the dense grid, and take each ray's first predicted loss."""
    points = fates.truth.grid.points.reshape(2, -1) / fates.truth.half_axes
    chosen = np.random.default_rng(seed).permutation(points.shape[1])[:labels]
    model = SVC(C=100, gamma=10).fit(points[:, chosen].T, fates(points[:, chosen], lift=0))
    return fates.truth.first_crossing(lambda at_points: ~model.predict(at_points.T))


@contextmanager
def timer() -> Iterator[dict[str, float]]:
    """Wall and CPU seconds. The latter include children, which do the tracking in FLOODFILL."""

    def clocks() -> np.ndarray:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu = time.process_time() + children.ru_utime + children.ru_stime
        return np.array([time.perf_counter(), cpu])

    seconds: dict[str, float] = {}
    began = clocks()
    yield seconds
    seconds["wall"], seconds["cpu"] = (clocks() - began).tolist()


@contextmanager
def _counted() -> Iterator[Any]:
    """Count the particle-turns of every `Lattice.track`, in this process and those it forks."""
    spent, track = multiprocessing.Value("q", 0), at.Lattice.track

    def counting(self: at.Lattice, particles: np.ndarray, nturns: int = 1, **keys: Any) -> Any:
        result = track(self, particles, nturns=nturns, **keys)
        if keys.get("losses"):
            losses = result[2]["loss_map"]
            spent.value += int(np.where(losses.islost, losses.turn + 1, nturns).sum())
        return result

    with mock.patch.object(at.Lattice, "track", counting):
        yield spent


def _cartesian(setting: Setting) -> np.ndarray:
    columns, rows = setting.points
    return np.array(
        np.meshgrid(np.linspace(-1, 1, columns), np.linspace(0, 1, rows), indexing="ij")
    )


def _indices(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.array([(points[0] + 1) / 2 * (shape[0] - 1), points[1] * (shape[1] - 1)])


def _contour(lost: np.ndarray, truth: Truth) -> np.ndarray:
    """The line midway between the losses that are joined to the outside and everything else."""
    patches, _ = ndimage.label(lost, np.ones((3, 3)))
    rim = np.concatenate([patches[0], patches[-1], patches[:, -1]])
    outside = (lost & np.isin(patches, rim)).astype(float)

    def beyond(points: np.ndarray) -> np.ndarray:
        places = _indices(np.array([points[0], np.abs(points[1])]), lost.shape)
        return ndimage.map_coordinates(outside, places, order=1, cval=1) > 0.5

    return truth.first_crossing(beyond)


def _as_at_draws_it(setting: Setting, survive: np.ndarray, truth: Truth) -> list[np.ndarray]:
    config = grid_configuration(("x", "y"), setting.points, (1, 1), at.GridMode.CARTESIAN)
    points = _cartesian(setting).transpose(0, 2, 1).reshape(2, -1)
    try:
        boundary = get_grid_boundary(survive.T.ravel(), grid(points, np.zeros(2)), config)
    except ValueError:  # AT's clean-up can leave nothing of a coarse grid
        return []
    return [truth.on_rays(boundary)]


def _resolution(setting: Setting, truth: Truth) -> float:
    """From the last survivor on a ray to the first loss, in units of the range."""
    if setting.mode == "RADIAL":
        return 1 / (setting.points[0] - 1)
    return setting.step * 2.0 ** np.floor(np.log2(_tolerance(setting, truth)))


def _tolerance(setting: Setting, truth: Truth) -> float:
    """The share of its first step at which RECURSIVE stops halving it."""
    amplitudes = truth.half_axes.ravel()
    return float((amplitudes / setting.points).min() / amplitudes.max())


def _radial(setting: Setting, fates: Fates) -> list[np.ndarray]:
    """On the dense scan's own points, so that chaos costs this mode nothing."""
    phases = np.linspace(0, np.pi, setting.points[1])
    unit, radii = np.array([np.cos(phases), np.sin(phases)]), np.linspace(0, 1, setting.points[0])
    survive = fates((unit[:, :, None] * radii).reshape(2, -1), lift=0).reshape(len(phases), -1)
    last = fates.truth.on_rays(unit * np.maximum(radii[survive.argmin(axis=1) - 1], 1e-6))
    return [last, last + _resolution(setting, fates.truth) / 2]


def _recursive(setting: Setting, fates: Fates) -> list[np.ndarray]:
    """Step outward; at a loss go back two steps, or one first step, and halve the step."""
    phases = np.linspace(0, np.pi, setting.points[1])
    unit = np.round([np.cos(phases), np.sin(phases)], 9)
    found = []
    for direction in unit.T:
        known: dict[float, bool] = {}
        radius, share = 0.0, 1.0
        while True:
            radius += share
            if radius not in known:
                known[radius] = fates(setting.step * radius * direction[:, None])[0]
            if known[radius]:
                continue
            if share <= _tolerance(setting, fates.truth):
                break
            radius, share = max(radius - min(1, 2 * share), 0), share / 2
        found.append(setting.step * (radius - share))
    last = fates.truth.on_rays(unit * np.maximum(found, 1e-6))
    return [last, last + _resolution(setting, fates.truth) / 2]
