"""The study's measures: a model's accuracy, and the boundary that its votes draw."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from quarkring.learn.metrics import sampling_variance


def boundary(particles: pd.DataFrame, stable: ArrayLike) -> pd.DataFrame:
    """`angle, x, y` of the last point before the first unstable one on each ray, by rising angle.

    `stable` has a truth value for each row of `particles`. Where a ray's first particle is
    unstable, its point is the closed orbit.
    """
    points = particles[["ray", "x", "y"]].assign(
        stable=np.asarray(stable) > 0, radius=np.hypot(particles["x"], particles["y"])
    )
    rows = []
    for _, ray in points.sort_values("radius").groupby("ray"):
        x, y = ray["x"].to_numpy(), ray["y"].to_numpy()
        inside = np.logical_and.accumulate(ray["stable"].to_numpy()).sum()
        last = (x[inside - 1], y[inside - 1]) if inside else (0.0, 0.0)
        rows.append((np.arctan2(y[-1], x[-1]), *last))
    return pd.DataFrame(rows, columns=["angle", "x", "y"]).sort_values("angle", ignore_index=True)


def upper_half_only(boundary: pd.DataFrame) -> bool:
    """Whether the boundary is of a symmetric ring, whose lower half mirrors it."""
    return bool((boundary["angle"] >= 0).all())


def area(boundary: pd.DataFrame) -> float:
    """The area of the whole aperture in m², as that of the polygon through the points."""
    x, y = boundary["x"].to_numpy(), boundary["y"].to_numpy()
    polygon = float(np.sum(x * np.roll(y, -1) - np.roll(x, -1) * y)) / 2
    return 2 * polygon if upper_half_only(boundary) else polygon


def accuracy(label: ArrayLike, vote: ArrayLike) -> tuple[float, float]:
    """The share of votes that are right, and its standard error."""
    value, shifts = accuracy_and_shifts(label, vote)
    return value, float(np.sqrt(sampling_variance(shifts, len(shifts))))


def accuracy_and_shifts(label: ArrayLike, vote: ArrayLike) -> tuple[float, np.ndarray]:
    """The accuracy, and how far each particle moves it. A vote of 0 counts as half right."""
    right = np.asarray((1 + np.sign(label) * np.sign(vote)) / 2)
    return float(right.mean()), (right - right.mean()) / len(right)


def radial_error(predicted_boundary: pd.DataFrame, tracked_boundary: pd.DataFrame) -> float:
    """The mean of |predicted − tracked| / tracked radius, over the rays with a tracked aperture."""
    predicted, tracked = (
        np.hypot(points["x"].to_numpy(), points["y"].to_numpy())
        for points in (predicted_boundary, tracked_boundary)
    )
    open_rays = tracked > 0
    if not open_rays.any():
        return float("nan")
    return float(np.mean(np.abs(predicted - tracked)[open_rays] / tracked[open_rays]))
