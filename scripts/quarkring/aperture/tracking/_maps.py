"""Drifts, thin kicks, fringes, matrices and cavities."""

import math

import numpy as np

from quarkring.aperture.tracking._layout import (
    CT,
    DELTA,
    INVERSE,
    PX,
    PY,
    ROW,
    X,
    Y,
    set_transverse,
    transverse,
)
from quarkring.aperture.tracking._magnets import field
from quarkring.fast.jit import inlined
from quarkring.fast.simd import LANES, load, store


@inlined
def drift(block: np.ndarray, end: int, values: np.ndarray, at: int) -> None:
    """x += L x′, y += L y′, ct += L (x′² + y′²)/2. Parameter: L."""
    length = values[at]
    for v in range(0, end, LANES):
        x, px, y, py = transverse(block, v)
        inverse = load(block, v + INVERSE)
        xp, yp = px * inverse, py * inverse
        store(block, v + X, x + length * xp)
        store(block, v + Y, y + length * yp)
        store(block, v + CT, load(block, v + CT) + 0.5 * length * (xp * xp + yp * yp))


@inlined
def thin_kick(block: np.ndarray, end: int, values: np.ndarray, at: int) -> None:
    """px −= By − θx δ, py += Bx − θy δ, ct += θy y − θx x + c/(1 + δ)².

    Parameters: the bending angles θx and θy, c, and the integrated field.
    """
    angle_x, angle_y = values[at], values[at + 1]
    form, order = int(values[at + 3]), int(values[at + 4])
    for v in range(0, end, LANES):
        x, px, y, py = transverse(block, v)
        delta, inverse = load(block, v + DELTA), load(block, v + INVERSE)
        by, bx = field(values, at + 5, form, order, x, y)
        store(block, v + PX, px - by + angle_x * delta)
        store(block, v + PY, py + bx - angle_y * delta)
        ct = load(block, v + CT) + values[at + 2] * inverse * inverse
        store(block, v + CT, ct + angle_y * y - angle_x * x)


@inlined
def bend_edge(block: np.ndarray, end: int, values: np.ndarray, at: int) -> None:
    """px += f x, py −= (h + h′/(1 + δ)) tan(e + u) y, with u = (s px − ψ)/(1 + δ).

    Parameters: f, h, h′, tan e, s and ψ. tan u is Lambert's continued fraction, cut where it is
    exact for |u| up to 1, so that the whole takes one division.
    """
    tangent = values[at + 3]
    for v in range(0, end, LANES):
        x, px, y, py = transverse(block, v)
        inverse = load(block, v + INVERSE)
        u = (values[at + 4] * px - values[at + 5]) * inverse
        w = u * u
        sin = u * (34459425.0 + w * (w * (135135.0 + w * (w - 990.0)) - 4729725.0))
        cos = 34459425.0 + w * (w * (945945.0 + w * (45.0 * w - 13860.0)) - 16216200.0)
        vertical = (values[at + 1] + values[at + 2] * inverse) * y
        store(block, v + PX, px + values[at] * x)
        store(block, v + PY, py - vertical * ((tangent * cos + sin) / (cos - tangent * sin)))


@inlined
def curved_edge(block: np.ndarray, end: int, values: np.ndarray, at: int) -> None:
    """The edge of the E2 pass, to second order in TRANSPORT's Tᵢⱼₖ, applied in AT's sequence.

    Parameters: fx, fy, T₁₁₁, T₁₃₃, T₂₁₁, T₂₃₃ and T₄₁₃. The other terms follow from these.
    """
    t111, t133 = values[at + 2], values[at + 3]
    for v in range(0, end, LANES):
        x, px, y, py = transverse(block, v)
        xx, yy = x * x, y * y
        new_px = px + values[at] * x + 2.0 * t111 * (y * py - x * px)
        new_px = new_px + values[at + 4] * xx + values[at + 5] * yy
        py = py - values[at + 1] * y + 2.0 * (t111 * x * py + (values[at + 6] * x - t133 * px) * y)
        set_transverse(block, v, x + t111 * xx + t133 * yy, new_px, y - 2.0 * t111 * x * y, py)


@inlined
def quadrupole_fringe(block: np.ndarray, end: int, values: np.ndarray, at: int) -> None:
    """Lee-Whiting's hard edge: x += u (x³ + 3 x y²), y −= u (y³ + 3 y x²), u = K/12(1 + δ).

    Parameter: K/12, with the opposite sign at an exit.
    """
    for v in range(0, end, LANES):
        x, px, y, py = transverse(block, v)
        inverse = load(block, v + INVERSE)
        u, xx, yy = values[at] * inverse, x * x, y * y
        dx, dy = u * x * (xx + 3.0 * yy), u * y * (yy + 3.0 * xx)
        mixed, radial = 6.0 * u * x * y, 3.0 * u * (xx + yy)
        store(block, v + CT, load(block, v + CT) + (dx * px - dy * py) * inverse)
        px, py = px + mixed * py - radial * px, py - mixed * px + radial * py
        set_transverse(block, v, x + dx, px, y - dy, py)


@inlined
def matrix(block: np.ndarray, end: int, values: np.ndarray, at: int) -> None:
    """z = M z + t. Parameters: each row of M, followed by its element of t."""
    for v in range(0, end, LANES):
        x, px, y, py = transverse(block, v)
        delta, ct = load(block, v + DELTA), load(block, v + CT)
        for row in range(6):
            m = at + 7 * row
            z = values[m + 6] + values[m] * x + values[m + 1] * px + values[m + 2] * y
            z = z + values[m + 3] * py + values[m + 4] * delta + values[m + 5] * ct
            store(block, v + row * ROW, z)
        store(block, v + INVERSE, 1.0 / (1.0 + load(block, v + DELTA)))


@inlined
def cavity(block: np.ndarray, count: int, values: np.ndarray, at: int, turn: np.ndarray) -> None:
    """δ −= V/E sin(k (ct − lag − slip · turn) − φ). Parameters: V/E, k, lag, slip and φ."""
    for v in range(count):
        behind = block[v + CT] - values[at + 2] - values[at + 3] * turn[v]
        block[v + DELTA] -= values[at] * math.sin(values[at + 1] * behind - values[at + 4])
        block[v + INVERSE] = 1.0 / (1.0 + block[v + DELTA])
