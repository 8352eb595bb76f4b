"""A summary of the inputs that a model was trained on, and whether other events are unlike them.

Only gross differences count. Those between data and simulation, or between two samples, do not.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from quarkring.learn.archive import Arrays
from quarkring.learn.track_names import track_variables, variable_shape

SAMPLE_ROWS = 20_000
COMPARED_PERCENTILES = [10, 50, 90, 99]
SCALE_FACTOR = 4  # well below the 10 between neighbouring units, such as cm and mm
RARER_FACTOR = 20
LEAST_EXPECTED = 15  # values; finding next to none of so many is no accident
LEAST_VALUES = 5


@dataclass(frozen=True, eq=False)
class InputSummary:
    """`present` is the share of rows in which each feature is not NaN.

    `percentiles` holds those from 0 to 100 of each variable's absolute value, and 0 for a variable
    that is always missing. A variable is that of all tracks together, or a column of a plain table.
    """

    present: np.ndarray
    percentiles: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, names: Sequence[str]) -> Self:
        percentiles = [
            np.percentile(sizes, np.arange(101)) if len(sizes) else np.zeros(101)
            for _, _, sizes in _variables(features, names)
        ]
        return cls(np.mean(~np.isnan(features), axis=0), np.array(percentiles))

    def state(self) -> dict[str, np.ndarray]:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: Arrays) -> Self:
        return cls(state["present"], state["percentiles"])

    def differences(self, features: np.ndarray, names: Sequence[str]) -> list[str]:
        """A clause for each variable in which these rows are grossly unlike the summary."""
        found, counts = [], np.sum(~np.isnan(features), axis=0)
        for (name, leading, sizes), trained in zip(
            _variables(features, names), self.percentiles, strict=True
        ):
            difference = _presence(counts[leading], len(features), self.present[leading])
            if difference := difference or _scale(sizes, trained):
                found.append(f'"{name}" {difference}')
        return found


def _variables(
    features: np.ndarray, names: Sequence[str]
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each variable's name, its columns for the first track of each charge, and all its |values|.

    How often the later tracks exist depends too much on the sample.
    """
    variables = track_variables(names)
    columns = np.arange(len(names)).reshape(variable_shape(names))
    for index, name in enumerate(variables or names):
        values = features[:, columns[:, index].ravel()]
        yield name, columns[:, index, 0], np.abs(values[~np.isnan(values)], dtype=float)


def _presence(counts: np.ndarray, rows: int, shares: np.ndarray) -> str | None:
    for count, share in zip(counts, shares, strict=True):
        if rows * share >= LEAST_EXPECTED and count * RARER_FACTOR < rows * share:
            return f"is missing in {1 - count / rows:.0%} of rows ({1 - share:.0%} in training)"
        if not share and count >= max(LEAST_EXPECTED, rows / 2):
            return "has values, but was always missing in training"
    return None


def _scale(sizes: np.ndarray, trained: np.ndarray) -> str | None:
    """Another unit moves all the percentiles, where another sample moves some."""
    expected = trained[COMPARED_PERCENTILES]
    if len(sizes) < LEAST_VALUES or not expected.any():
        return None
    found = np.percentile(sizes, COMPARED_PERCENTILES)[expected > 0]
    expected = expected[expected > 0]
    # A small file may lack a variable's rare large values by chance.
    large_expected = len(sizes) * np.mean(trained[:-1] > expected[-1] / SCALE_FACTOR)
    larger = np.all(found > expected * SCALE_FACTOR)
    smaller = np.all(found < expected / SCALE_FACTOR) and large_expected >= LEAST_EXPECTED
    if larger or smaller:
        return (
            f"reaches {found[-1]:.3g}, against {expected[-1]:.3g} in training, "
            "so its units may differ"
        )
    return None


class RowSample:
    """Evenly spaced rows of a stream, at most SAMPLE_ROWS of them."""

    def __init__(self, width: int) -> None:
        self.rows = np.empty((0, width), np.float32)
        self._seen, self._step = 0, 1

    def add(self, rows: np.ndarray) -> None:
        self.rows = np.concatenate([self.rows, rows[-self._seen % self._step :: self._step]])
        self._seen += len(rows)
        while len(self.rows) > SAMPLE_ROWS:
            self.rows, self._step = self.rows[::2], 2 * self._step
