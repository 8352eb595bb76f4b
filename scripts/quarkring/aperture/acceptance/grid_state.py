"""What tracking has shown so far of each point of a grid."""

from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from quarkring.aperture.acceptance.grid import Grid
from quarkring.aperture.tracking.tracker import Tracked


class TracksParticles(Protocol):
    """What a survey needs of a `Tracker`."""

    @property
    def orbit(self) -> np.ndarray: ...

    def start(self, x: ArrayLike, y: ArrayLike) -> np.ndarray: ...

    def advance(
        self, coordinates: np.ndarray, turns: int, first_turn: int = 0, record: bool = False
    ) -> Tracked: ...


class GridState:
    """One particle a grid point, each tracked only as far as has been asked.

    `age` is the full turns that each has survived, `lost` whether it then was lost, and `paths`
    holds x, x′, y, y′ from the closed orbit over its first `recorded` turns.
    """

    def __init__(self, tracker: TracksParticles, grid: Grid, turns: int, recorded: int = 0) -> None:
        self.tracker, self.grid, self.turns, self.recorded = tracker, grid, turns, recorded
        self.age = np.zeros(grid.shape, int)
        self.lost = np.zeros(grid.shape, bool)
        self.paths: dict[tuple[int, int], np.ndarray] = {}
        self.particle_turns = 0
        self._coordinates = np.zeros((6, *grid.shape))

    @property
    def survived(self) -> np.ndarray:
        return self.age == self.turns

    def advance(self, chosen: np.ndarray, until: int) -> None:
        """Track the chosen particles on until they are lost or `until` turns old."""
        if 0 < self.recorded < until:  # so that no more is recorded than is kept
            self.advance(chosen, self.recorded)
        due = chosen & ~self.lost & (self.age < until)
        fresh = due & (self.age == 0)
        self._coordinates[:, fresh] = self.tracker.start(*self.grid.points[:, fresh])
        for age in np.unique(self.age[due]).tolist():
            group = due & (self.age == age)
            due &= ~group
            moving = np.asfortranarray(self._coordinates[:, group])
            tracked = self.tracker.advance(moving, until - age, age, record=age < self.recorded)
            self._coordinates[:, group] = moving
            self.age[group] += tracked.turns_survived
            self.lost[group] = tracked.turns_survived < until - age
            self.particle_turns += tracked.particle_turns
            if tracked.trajectory is not None:
                self._keep(group, tracked.trajectory[:4])

    def confirms(self, edge: np.ndarray) -> np.ndarray:
        """On which rays one of the last two points inside `edge` has survived all the turns."""
        depth = edge[:, None] - np.arange(self.grid.steps)
        return (self.survived & (depth >= 1) & (depth <= 2)).any(axis=1)

    def _keep(self, group: np.ndarray, trajectory: np.ndarray) -> None:
        offsets = trajectory - self.tracker.orbit[:4, None, None]
        for index, (ray, step) in enumerate(np.argwhere(group).tolist()):
            before = self.paths.get((ray, step), np.empty((4, 0)))
            self.paths[ray, step] = np.concatenate([before, offsets[:, index]], axis=1)
