"""Losses at chambers and at AT's limit of amplitude, and merged stretches that hold both."""

from typing import Any

import numpy as np

from quarkring.aperture.tracking._layout import (
    CHECK_SIZE,
    CT,
    DELTA,
    ELLIPSE,
    X,
    set_transverse,
    transverse,
)
from quarkring.fast.jit import inlined
from quarkring.fast.simd import LANES, any_greater, if_greater, load, splat, store

NEARLY_ONE = 1 - 2.0**-53  # in AT, a particle on an ellipse is lost, and one on a rectangle is not


@inlined
def _larger(a: Any, b: Any) -> Any:
    return if_greater((a, b, a, b))


@inlined
def _excess(values: np.ndarray, at: int, x: Any, y: Any) -> Any:
    """Above 0 for a particle outside the chamber at `at`."""
    if values[at] == ELLIPSE:
        x, y = values[at + 1] * x, values[at + 2] * y
        return x * x + (y * y - NEARLY_ONE)
    sideways = _larger(values[at + 1] - x, x - values[at + 2])
    return _larger(sideways, _larger(values[at + 3] - y, y - values[at + 4]))


@inlined
def chamber(block: np.ndarray, end: int, values: np.ndarray, at: int, a: int, b: int) -> None:
    """Loses the particles whose coordinates `a` and `b` are outside. Parameters: a chamber."""
    for v in range(0, end, LANES):
        excess = _excess(values, at, load(block, v + a), load(block, v + b))
        if any_greater((excess, 0.0)):
            store(block, v + X, if_greater((excess, 0.0, np.nan, load(block, v + X))))


@inlined
def amplitude_limit(block: np.ndarray, end: int) -> None:
    """Loses the particles with any of |x|, |px|, |y|, |py| and |δ| above 1, as AT does."""
    for v in range(0, end, LANES):
        x, px, y, py = transverse(block, v)
        delta = load(block, v + DELTA)
        if any_greater((x * x + px * px + y * y + py * py + delta * delta, 1.0)):
            worst = _larger(_larger(x * x, px * px), _larger(y * y, py * py))
            store(block, v + X, if_greater((_larger(worst, delta * delta), 1.0, np.nan, x)))


@inlined
def _rows(values: np.ndarray, at: int, coupled: bool, z: Any) -> tuple[Any, Any]:
    """A horizontal and a vertical coordinate, each from its factors of x, px, y, py and 1."""
    x, px, y, py = z
    horizontal = values[at + 4] + values[at] * x + values[at + 1] * px
    vertical = values[at + 9] + values[at + 7] * y + values[at + 8] * py
    if coupled:
        horizontal = horizontal + values[at + 2] * y + values[at + 3] * py
        vertical = vertical + values[at + 5] * x + values[at + 6] * px
    return horizontal, vertical


@inlined
def stretch(block: np.ndarray, end: int, values: np.ndarray, at: int, path_length: bool) -> None:
    """z = M z + t for z = (x, px, y, py), and ct += a quadratic in z, with the losses on the way.

    Parameters: whether the planes are coupled; where its checks start, where those of chambers end
    and where those of amplitude do; a and b such that no amplitude can be too large while
    a (x² + y²) + b (px² + py²) ≤ 1; the rows for x, y, px and py; and the quadratic's factors of
    1, x, x², x px, px, px², y, y², y py, py, py², x y, x py, px y and px py.
    """
    coupled, first, chambers = values[at] != 0, int(values[at + 1]), int(values[at + 2])
    q = at + 26
    for v in range(0, end, LANES):
        z = transverse(block, v)
        x, px, y, py = z
        if path_length:
            of_x = values[q + 1] + values[q + 2] * x + values[q + 3] * px
            of_px = values[q + 4] + values[q + 5] * px
            of_y = values[q + 6] + values[q + 7] * y + values[q + 8] * py
            if coupled:
                of_x = of_x + values[q + 11] * y + values[q + 12] * py
                of_px = of_px + values[q + 13] * y + values[q + 14] * py
            gain = values[q] + of_x * x + of_px * px + of_y * y
            gain = gain + (values[q + 9] + values[q + 10] * py) * py
            store(block, v + CT, load(block, v + CT) + gain)
        size = values[at + 4] * (x * x + y * y) + values[at + 5] * (px * px + py * py)
        last = int(values[at + 3]) if any_greater((size, 1.0)) else chambers
        x, y = _rows(values, at + 6, coupled, z)
        px, py = _rows(values, at + 16, coupled, z)
        if last > first:
            excess = splat(values, 0.0)
            for check in range(first, last, CHECK_SIZE):
                a, b = _rows(values, check + 5, coupled, z)
                excess = _larger(_excess(values, check, a, b), excess)
            x = if_greater((excess, 0.0, np.nan, x))
        set_transverse(block, v, x, px, y, py)
