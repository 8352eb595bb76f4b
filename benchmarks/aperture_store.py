"""A tracker that remembers every trajectory, so that a second search of a ring costs nothing."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from quarkring.aperture.tracking.tracker import Tracked, Tracker


class Store:
    """Stands in for `tracker`, and tracks each launch point only beyond what `path` holds.

    Its "coordinates" are no more than each particle's number in the store. `particle_turns` is
    what the real tracker would have spent.
    """

    def __init__(self, tracker: Tracker, path: Path) -> None:
        self.tracker, self.path = tracker, path
        self.ring, self.orbit, self.symmetric = tracker.ring, tracker.orbit, tracker.symmetric
        self.numbers: dict[tuple[int, int], int] = {}  # by launch point, in pm
        self.latest: list[np.ndarray] = []  # coordinates; NaN once lost
        self.paths: list[np.ndarray] = []  # (6, turns survived so far)
        self.changed = False
        if path.exists():
            with np.load(path) as saved:
                self.numbers = {(x, y): n for n, (x, y) in enumerate(saved["points"].tolist())}
                self.latest = list(saved["latest"])
                self.paths = np.split(saved["paths"], saved["ends"][:-1], axis=1)

    def save(self) -> None:
        if self.changed:
            unfinished = self.path.with_suffix(".part.npz")
            np.savez(
                unfinished,
                points=list(self.numbers),
                latest=self.latest,
                paths=np.concatenate(self.paths, axis=1),
                ends=np.cumsum([path.shape[1] for path in self.paths]),
            )
            unfinished.replace(self.path)
            self.changed = False

    def start(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        points = np.reshape(np.broadcast_arrays(x, y), (2, -1))
        keys = [(x, y) for x, y in np.rint(points.T * 1e12).astype(int).tolist()]
        for key, coordinates in zip(keys, self.tracker.start(*points).T, strict=True):
            if key not in self.numbers:
                self.numbers[key] = len(self.latest)
                self.latest.append(coordinates)
                self.paths.append(np.empty((6, 0)))
        return np.tile(np.array([self.numbers[key] for key in keys], float), (6, 1))

    def advance(
        self, coordinates: np.ndarray, turns: int, first_turn: int = 0, record: bool = False
    ) -> Tracked:
        numbers = coordinates[0].astype(int)
        self._fill(numbers, first_turn + turns)
        pieces = [self.paths[n][:, first_turn : first_turn + turns] for n in numbers]
        survived = np.array([piece.shape[1] for piece in pieces], int)
        trajectory = None
        if record:
            trajectory = np.full((6, len(numbers), turns), np.nan)
            for index, piece in enumerate(pieces):
                trajectory[:, index, : piece.shape[1]] = piece
        return Tracked(survived, int(np.minimum(survived + 1, turns).sum()), trajectory)

    def _fill(self, numbers: np.ndarray, until: int) -> None:
        ages = {n: self.paths[n].shape[1] for n in numbers if np.isfinite(self.latest[n][0])}
        for age in {age for age in ages.values() if age < until}:
            group = [n for n in ages if ages[n] == age]
            moving = np.asfortranarray(np.transpose([self.latest[n] for n in group]))
            tracked = self.tracker.advance(moving, until - age, age, record=True)
            assert tracked.trajectory is not None
            for index, n in enumerate(group):
                fresh = tracked.trajectory[:, index, : tracked.turns_survived[index]]
                self.latest[n] = moving[:, index]
                self.paths[n] = np.concatenate([self.paths[n], fresh], axis=1)
            self.changed = True
