"""The measured points of a study, kept in a form that gives any sum of them its error."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from quarkring.learn.archive import read_archive, write_archive
from quarkring.learn.metrics import sampling_variance


@dataclass(frozen=True)
class Point:
    line: str
    x: Any
    by: Any
    rows: str  # "test" or "train"
    scores: np.ndarray  # of each run
    shifts: np.ndarray  # how far each event or particle moves their mean, to first order
    count: int  # the rows that score a run


class Measurement(NamedTuple):
    value: float
    error: float
    freedom: float  # the error's degrees of freedom


def estimate(terms: Sequence[tuple[float, Point]]) -> Measurement:
    """Σ factor × score, for points of one study. What they share cancels in the error.

    Its parts are the sampling of the rows and the scatter between runs. The scatter holds some of
    the sampling again, so the error leans to the safe side.
    """
    shifts = np.zeros(max(len(point.shifts) for _, point in terms))
    for factor, point in terms:
        shifts[: len(point.shifts)] += factor * point.shifts
    runs = np.sum([factor * point.scores for factor, point in terms], axis=0)
    scatter = runs.var(ddof=1) / len(runs) if len(runs) > 1 else 0
    variance = sampling_variance(shifts, min(point.count for _, point in terms)) + scatter
    # Welch and Satterthwaite's formula; only the scatter is known from few samples.
    freedom = (len(runs) - 1) * (variance / scatter) ** 2 if scatter > 1e-30 else np.inf
    return Measurement(float(runs.mean()), float(np.sqrt(variance)), float(freedom))


def write_points(path: str | Path, points: Iterable[Point]) -> None:
    arrays = {}
    for index, point in enumerate(points):
        place = [point.line, point.x, point.by, point.rows, point.count, point.scores.tolist()]
        arrays[f"{index}/place"] = np.array(json.dumps(place))
        arrays[f"{index}/shifts"] = point.shifts.astype(np.float32)
    write_archive(path, arrays.items())


def read_points(path: str | Path) -> list[Point]:
    arrays, points = read_archive(path), []
    for index in range(len(arrays) // 2):
        line, x, by, rows, count, scores = json.loads(arrays[f"{index}/place"].item())
        points.append(Point(line, x, by, rows, np.array(scores), arrays[f"{index}/shifts"], count))
    return points
