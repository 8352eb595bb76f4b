"""The track tagger's log-odds, and their gradient. docs/reference/track-tagger.md has the formulas.

Each level takes coherent states and gives their overlaps with its landmarks. The states of the
first level are the tracks. Those of the next are linear in a track's state, its overlaps, and the
sums of overlaps over its own charge and the other. The last level has only those sums, and so one
state for the event and one for its charge conjugate.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from quarkring.quantum.gaussian.landmarks import Landmarks
from quarkring.tagging.track_tagger._loops import add_to_lists, list_sums
from quarkring.tagging.track_tagger.encoding import Tracks

Parameters = dict[str, np.ndarray]
# At the start: Σg² over the modes of the first level, whose states have unit variance, and each g
# of the later levels. Both make every landmark overlap every state.
FIRST_SHARPNESS, LATER_GAIN = 1.8, 0.15


@dataclass(frozen=True)
class Level:
    """What one level computed."""

    states: np.ndarray
    overlaps: np.ndarray
    sums: np.ndarray | None  # of the level before, from which the states were made


@dataclass(frozen=True)
class Network:
    parameters: Parameters
    symmetry: bool = True
    engine: str = "fast"

    @classmethod
    def start(
        cls,
        tracks: Tracks,
        landmarks: tuple[int, ...],
        modes: int,
        rng: np.random.Generator,
        *,
        squeezing: bool = True,
        symmetry: bool = True,
    ) -> Self:
        """Random linear maps, and broad landmarks at the states of some of these tracks."""

        def normal(rows: int, size: float) -> np.ndarray:
            return rng.normal(0, size / np.sqrt(rows), (rows, modes)).astype(np.float32)

        network = cls({}, symmetry)
        parameters, states = network.parameters, tracks.values
        for level, count in enumerate(landmarks):
            if level:
                before = landmarks[level - 1]
                parameters[f"sums/{level}"] = normal(2 * before, 2)
                if level < len(landmarks) - 1:
                    parameters[f"overlaps/{level}"] = normal(before, 2)
                    parameters[f"states/{level}"] = normal(states.shape[1], 0.3)
                overlaps = network.landmarks(level - 1).overlaps(states)
                sums = _both_orders(list_sums(overlaps, tracks.starts))
                states = network._states(level, states, overlaps, sums, tracks.starts)
            chosen = rng.choice(len(states), count, replace=len(states) < count)
            parameters[f"centre/{level}"] = states[chosen].T.copy()
            shape = (states.shape[1], count if squeezing else 1)
            parameters[f"sharpness/{level}"] = np.full(
                shape, initial_sharpness(level, shape[0]), np.float32
            )
        parameters["readout"] = rng.normal(0, 0.01, landmarks[-1]).astype(np.float32)
        return network

    @property
    def depth(self) -> int:
        return sum(name.startswith("centre/") for name in self.parameters)

    def landmarks(self, level: int) -> Landmarks:
        return Landmarks(self.parameters[f"centre/{level}"], self.parameters[f"sharpness/{level}"])

    def levels(self, tracks: Tracks, kept: np.ndarray | None = None) -> list[Level]:
        """`kept` multiplies the sums that reach the last level, for dropout."""
        depth, states = self.depth, tracks.values
        levels = [Level(states, self.landmarks(0).overlaps(states, self.engine), None)]
        for level in range(1, depth):
            overlaps = levels[-1].overlaps
            sums = list_sums(overlaps, tracks.starts)
            sums = _both_orders(sums * kept if level == depth - 1 and kept is not None else sums)
            states = self._states(level, states, overlaps, sums, tracks.starts)
            levels.append(Level(states, self.landmarks(level).overlaps(states, self.engine), sums))
        return levels

    def log_odds(self, tracks: Tracks) -> np.ndarray:
        return self._contrast(self.levels(tracks)[-1].overlaps) @ self.parameters["readout"]

    def gradient(
        self,
        tracks: Tracks,
        slope: Callable[[np.ndarray], np.ndarray],
        kept: np.ndarray | None = None,
    ) -> Parameters:
        """∂loss/∂parameters, where `slope` gives ∂loss/∂log-odds from the log-odds."""
        parameters, starts, levels = self.parameters, tracks.starts, self.levels(tracks, kept)
        contrast = self._contrast(levels[-1].overlaps)
        slopes = slope(contrast @ parameters["readout"])
        found = {"readout": slopes @ contrast}
        signs = np.array([1, -1 if self.symmetry else 0], np.float32)
        # by_x is ∂loss/∂x, for the x of the level at hand.
        by_overlaps: np.ndarray = np.outer(np.outer(slopes, signs), parameters["readout"])
        by_states: np.ndarray | float = 0
        for level in reversed(range(len(levels))):
            here, landmarks = levels[level], self.landmarks(level)
            by_log_overlaps = np.multiply(by_overlaps, here.overlaps, out=by_overlaps)
            found[f"centre/{level}"], found[f"sharpness/{level}"] = landmarks.gradient(
                here.states, by_log_overlaps
            )
            if here.sums is None:
                break
            before = levels[level - 1]
            by_states = by_states + landmarks.point_gradient(here.states, by_log_overlaps)
            if level == len(levels) - 1:
                by_lists, by_states = by_states, 0
                by_overlaps = np.zeros(before.overlaps.shape, np.float32)
            else:
                by_lists = list_sums(by_states, starts)
                found[f"overlaps/{level}"] = before.overlaps.T @ by_states
                found[f"states/{level}"] = before.states.T @ by_states
                by_overlaps = by_states @ parameters[f"overlaps/{level}"].T
                by_states = by_states @ parameters[f"states/{level}"].T if level > 1 else 0
            found[f"sums/{level}"] = here.sums.T @ by_lists
            own, other = np.split(parameters[f"sums/{level}"], 2)
            by_sums = _both_orders(by_lists) @ np.hstack([own, other]).T
            if level == len(levels) - 1 and kept is not None:
                by_sums *= kept
            add_to_lists(by_overlaps, starts, by_sums)
        return found

    def _states(
        self,
        level: int,
        states: np.ndarray,
        overlaps: np.ndarray,
        sums: np.ndarray,
        starts: np.ndarray,
    ) -> np.ndarray:
        of_lists = sums @ self.parameters[f"sums/{level}"]
        if f"overlaps/{level}" not in self.parameters:
            return of_lists
        of_tracks = overlaps @ self.parameters[f"overlaps/{level}"]
        of_tracks += states @ self.parameters[f"states/{level}"]
        add_to_lists(of_tracks, starts, of_lists)
        return of_tracks

    def _contrast(self, overlaps: np.ndarray) -> np.ndarray:
        return overlaps[::2] - overlaps[1::2] if self.symmetry else overlaps[::2]


def initial_sharpness(level: int, modes: int) -> float:
    """The sharpness that landmarks start with."""
    return float(np.log(LATER_GAIN) if level else np.log(FIRST_SHARPNESS / modes) / 2)


def _both_orders(lists: np.ndarray) -> np.ndarray:
    """Each list's row, followed by that of the event's other list."""
    pairs = lists.reshape(-1, 2, lists.shape[1])
    return np.concatenate([pairs, pairs[:, ::-1]], axis=2).reshape(len(lists), -1)
