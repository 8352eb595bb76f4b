"""Tracking shared among processes, since AT's wheel has no threads."""

import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from typing import Self

import numpy as np

from quarkring.aperture.tracking.tracker import Tracked, Tracker

# Particles × turns × elements. Less than this, some 10 ms, is done sooner than it is handed over.
WORTH_SHARING = 150_000
PARTS_A_PROCESS = 4  # losses come unevenly, so equal parts do not take equal time

_tracker: Tracker  # a worker's own


class TrackingPool:
    """Does what `tracker` does, with the same results, on `processes` processes.

    None means every core on Linux and one elsewhere: where Python cannot fork, a worker runs the
    caller's script again, which only a script written for it bears.
    """

    def __init__(self, tracker: Tracker, processes: int | None = None) -> None:
        self.tracker, self.orbit, self.start = tracker, tracker.orbit, tracker.start
        self.processes = processes or 1
        if sys.platform == "linux" and not multiprocessing.current_process().daemon:
            self.processes = processes or len(os.sched_getaffinity(0))
        self._pool: ProcessPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def advance(
        self, coordinates: np.ndarray, turns: int, first_turn: int = 0, record: bool = False
    ) -> Tracked:
        count = coordinates.shape[1]
        if min(count, self.processes) < 2 or count * turns * len(self.tracker.ring) < WORTH_SHARING:
            return self.tracker.advance(coordinates, turns, first_turn, record)
        if self._pool is None:
            context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
            self._pool = ProcessPoolExecutor(self.processes, context, _adopt, (self.tracker,))
        parts = np.array_split(coordinates, min(count, PARTS_A_PROCESS * self.processes), axis=1)
        jobs = [self._pool.submit(_advance, part, turns, first_turn, record) for part in parts]
        moved, tracked = zip(*(job.result() for job in jobs), strict=True)
        coordinates[:] = np.hstack(moved)
        return Tracked(
            np.concatenate([part.turns_survived for part in tracked]),
            sum(part.particle_turns for part in tracked),
            np.concatenate([part.trajectory for part in tracked], axis=1) if record else None,
        )


def _adopt(tracker: Tracker) -> None:
    global _tracker
    _tracker = tracker


def _advance(
    coordinates: np.ndarray, turns: int, first_turn: int, record: bool
) -> tuple[np.ndarray, Tracked]:
    return coordinates, _tracker.advance(coordinates, turns, first_turn, record)
