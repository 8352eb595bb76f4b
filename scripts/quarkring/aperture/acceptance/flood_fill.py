"""The fates of the points of a grid: all of them, or just those that decide its edge."""

from dataclasses import dataclass

import numpy as np

from quarkring.aperture.acceptance.grid import Grid
from quarkring.aperture.tracking.engine import Engine
from quarkring.progress import progress

ROUNDS_PER_SURVIVOR = 24  # the neighbours of a loss start in the round after it
USUAL_FRONT = 256  # particles in a round, for the estimate of its time


@dataclass(frozen=True)
class Fates:
    """Arrays over the grid. A point that is neither lost nor of full age is undecided."""

    age: np.ndarray  # full turns survived
    lost: np.ndarray

    @property
    def particle_turns(self) -> int:
        return int(self.age.sum() + self.lost.sum())


def round_length(engine: Engine, turns: int) -> int:
    """The turns after which a search looks at its particles again."""
    longest = engine.work_per_call // (USUAL_FRONT * max(len(engine.line), 1))
    return max(1, min(-(-turns // ROUNDS_PER_SURVIVOR), longest))


def scan(engine: Engine, grid: Grid, start: np.ndarray, turns: int) -> Fates:
    tracked = engine.track(start, turns, path_length=False)
    return Fates(tracked.turns_survived.reshape(grid.shape), tracked.lost.reshape(grid.shape))


def flood_fill(engine: Engine, grid: Grid, start: np.ndarray, turns: int) -> Fates:
    """Track the rim, and every point that touches a loss which is joined to the rim.

    That finds every such loss, and so the edge of a scan, with only one layer of survivors.
    Particles of all ages go on together, so that no loss waits for a survivor to finish.
    """
    particles, age = np.array(start.T, order="C"), np.zeros(start.shape[1], np.int64)
    ages, lost = age.reshape(grid.shape), np.zeros(grid.shape, bool)
    wanted = np.zeros(grid.shape, bool)
    wanted[:, -1] = True
    step = round_length(engine, turns)
    with progress(what="Finding the aperture", unit="particle-turns") as bar:
        while (front := wanted & ~lost & (ages < turns)).any():
            goal = np.where(front.ravel(), np.minimum(age + step, turns), age)
            before = int(age.sum())
            engine.advance(particles, age, goal, path_length=False)
            lost = np.isnan(particles[:, 0]).reshape(grid.shape)
            wanted |= grid.around(lost)
            bar.total = int(age.sum() + (turns - ages)[wanted & ~lost].sum())
            bar.update(int(age.sum()) - before)
    return Fates(ages, lost)
