"""The bodies of magnets. Slopes are x′ = px/(1 + δ), and h is the curvature.

The integrators are Forest and Ruth's of fourth order. A step or a kick goes over the whole block
before the next, so that the processor has other particles to work on while one waits for a result.
"""

from typing import Any

import numpy as np

from quarkring.aperture.tracking._layout import (
    CT,
    DELTA,
    INVERSE,
    NORMAL,
    QUADRUPOLE,
    SEXTUPOLE,
    set_transverse,
    transverse,
)
from quarkring.fast.jit import inlined
from quarkring.fast.simd import LANES, load, splat, store

OUTER_KICK = 1 / (2 - 2 ** (1 / 3))
INNER_KICK = 1 - 2 * OUTER_KICK
OUTER_DRIFT = OUTER_KICK / 2
INNER_DRIFT = 0.5 - OUTER_DRIFT


@inlined
def field(values: np.ndarray, at: int, form: int, order: int, x: Any, y: Any) -> tuple[Any, Any]:
    """By + i Bx = Σ (Bₙ + i Aₙ)(x + i y)ⁿ, from the coefficients at `at`.

    The sum is Goertzel's: bₙ = cₙ + 2 x bₙ₊₁ − r² bₙ₊₂. Each step waits half as long for the last
    as in Horner's, and the normal and skew terms stay apart, so that absent ones cost nothing.
    """
    top = values[at]
    if form == SEXTUPOLE:
        return top * (x * x - y * y) + values[at + 4], (top + top) * x * y + values[at + 5]
    if form == QUADRUPOLE:
        return top * x + values[at + 2], top * y + values[at + 3]
    twice, square, last = x + x, x * x + y * y, at + 2 * order
    b, b_before = splat(values, top), splat(values, 0.0)
    if form == NORMAL:
        for term in range(at + 2, last, 2):
            b, b_before = values[term] - square * b_before + twice * b, b
        return values[last] - square * b_before + x * b, values[last + 1] + y * b
    a, a_before = splat(values, values[at + 1]), b_before
    for term in range(at + 2, last, 2):
        b, b_before = values[term] - square * b_before + twice * b, b
        a, a_before = values[term + 1] - square * a_before + twice * a, a
    by = values[last] - square * b_before + x * b - y * a
    return by, values[last + 1] - square * a_before + x * a + y * b


@inlined
def _stage(step: float, done: int, kick: int) -> tuple[float, float]:
    """The drift before a step's kick, and its strength. The drifts between two steps are one."""
    if kick == 0:
        return step * (2 * OUTER_DRIFT if done else OUTER_DRIFT), step * OUTER_KICK
    return step * INNER_DRIFT, step * (INNER_KICK if kick == 1 else OUTER_KICK)


@inlined
def _radiated(by: Any, bx: Any, stretch: Any, xp: Any, yp: Any) -> Any:
    """|B × v|²/|v|² · (w + (x′² + y′²)/2) for v = (x′, y′, w), where w = 1 + h x."""
    slopes, cross, square = xp * xp + yp * yp, bx * yp - by * xp, stretch * stretch
    across = (by * by + bx * bx) * square + cross * cross
    return across * ((stretch + 0.5 * slopes) / (square + slopes))


@inlined
def magnet(block: np.ndarray, end: int, values: np.ndarray, at: int, path_length: bool) -> None:
    """All drifts but the last, and kicks px −= l (By − h (δ − h x)), py += l Bx, ct += l h x.

    Parameters: the length of a step, the number of steps, h, one unused, and the field.
    """
    h, form, order = values[at + 2], int(values[at + 4]), int(values[at + 5])
    step = values[at]
    for done in range(int(values[at + 1])):
        for v in range(0, end, LANES):
            x, px, y, py = transverse(block, v)
            inverse, ct = load(block, v + INVERSE), load(block, v + CT)
            for kick in range(3):
                length, strength = _stage(step, done, kick)
                reach = length * inverse
                x, y = x + reach * px, y + reach * py
                if path_length:
                    ct = ct + 0.5 * reach * inverse * (px * px + py * py)
                by, bx = field(values, at + 6, form, order, x, y)
                if h:
                    by, ct = by - h * (load(block, v + DELTA) - h * x), ct + strength * h * x
                px, py = px - strength * by, py + strength * bx
            store(block, v + CT, ct)
            set_transverse(block, v, x, px, y, py)


@inlined
def radiating_magnet(block: np.ndarray, end: int, values: np.ndarray, at: int) -> None:
    """`magnet`, where each kick first takes c l (1 + δ)² `_radiated` from δ, at constant slopes.

    Its fourth parameter is c = ⅔ rₑ γ³.
    """
    h, form, order = values[at + 2], int(values[at + 4]), int(values[at + 5])
    for kick in range(3 * int(values[at + 1])):
        length, strength = _stage(values[at], kick // 3, kick % 3)
        rate = values[at + 3] * strength
        for v in range(0, end, LANES):
            x, px, y, py = transverse(block, v)
            delta, inverse = load(block, v + DELTA), load(block, v + INVERSE)
            xp, yp, p = px * inverse, py * inverse, 1.0 + delta
            x, y = x + length * xp, y + length * yp
            ct = load(block, v + CT) + 0.5 * length * (xp * xp + yp * yp)
            store(block, v + CT, ct + strength * h * x)
            by, bx = field(values, at + 6, form, order, x, y)
            loss = rate * p * p * _radiated(by + h, bx, 1.0 + h * x, xp, yp)
            store(block, v + DELTA, delta - loss)
            store(block, v + INVERSE, 1.0 / (p - loss))
            px, py = px - strength * (by - h * (delta - h * x)), py + strength * bx
            set_transverse(block, v, x, px - loss * xp, y, py - loss * yp)


@inlined
def curved_magnet(
    block: np.ndarray, end: int, values: np.ndarray, at: int, path_length: bool
) -> None:
    """AT's E2 pass, whose drift has H = (1 + h x)(px² + py²)/2(1 + δ), and whose kick has the
    terms in h K₁ and h K₂. Its sum over multipoles is AT's, which is not quite `field`.

    Parameters: the length of a step, the number of steps, h, c, K₁, K₂, n ≥ 1, and Bₙ, …, B₀.
    """
    step, h, k1, k2 = values[at], values[at + 2], values[at + 4], values[at + 5]
    radiation, top, second, order = (
        values[at + 3],
        values[at + 7],
        values[at + 8],
        int(values[at + 6]),
    )
    for stage in range(4 * int(values[at + 1])):
        length = step * (INNER_DRIFT if 0 < stage % 4 < 3 else OUTER_DRIFT)
        strength = step * (INNER_KICK if stage % 4 == 1 else OUTER_KICK)
        bend = 0.5 * h * length
        for v in range(0, end, LANES):
            x, px, y, py = transverse(block, v)
            inverse = load(block, v + INVERSE)
            xp, yp, reach = px * inverse, py * inverse, length + 2.0 * bend * x
            gain = 0.5 * reach * (xp * xp + yp * yp)
            x = x + reach * xp + 0.5 * bend * length * (xp * xp - yp * yp)
            y = y + reach * yp * (1.0 + bend * px)
            px = px - bend * (px * xp + py * yp)
            if stage % 4 < 3:
                by, bx = top * x + second, top * y
                for term in range(at + 9, at + 8 + order):
                    bx, by = bx * x + by * y, by * x - bx * y + values[term]
                delta, xx, yy = load(block, v + DELTA), x * x, y * y
                if radiation:
                    bx = bx + h * (k1 * h - k2) / 6.0 * yy * y
                    by = by + 0.5 * h * yy * ((k1 * h - k2) * x - k1)
                    xp, p = px * inverse, 1.0 + delta
                    loss = _radiated(by + h, bx, 1.0 + h * x, xp, yp)
                    loss = radiation * strength * p * p * loss
                    px, py, delta = px - loss * xp, py - loss * yp, delta - loss
                    store(block, v + DELTA, delta)
                    store(block, v + INVERSE, 1.0 / (p - loss))
                by = by + h * (h * x - delta)
                if k1:
                    by = by + h * k1 * (xx - 0.5 * yy)
                    bx = bx + h * k1 * y * (x + h / 6 * yy)
                if k2:
                    by = by + h * k2 * x * (xx - 4 / 3 * yy)
                    bx = bx + h * k2 / 3 * y * (4.0 * xx - yy)
                px, py, gain = px - strength * by, py + strength * bx, gain + strength * h * x
            if path_length:
                store(block, v + CT, load(block, v + CT) + gain)
            set_transverse(block, v, x, px, y, py)


@inlined
def _cos_and_sinc(values: np.ndarray, square: Any) -> tuple[Any, Any]:
    """cos θ and sin θ / θ from θ², of either sign, by their series. Exact for |θ| up to 5."""
    cos, sinc = splat(values, 1.0), splat(values, 1.0)
    for n in range(36, 0, -2):
        cos = 1.0 - cos * (square * (1.0 / (n * (n - 1))))
        sinc = 1.0 - sinc * (square * (1.0 / (n * (n + 1))))
    return cos, sinc


@inlined
def linear_magnet(block: np.ndarray, end: int, values: np.ndarray, at: int) -> None:
    """x″ = −Kx (x − x₀)/(1 + δ) and y″ = −Ky y/(1 + δ), with x₀ = (δ − e (1 + δ)) h/Kx.

    Parameters: L, Kx, Ky, h, h/Kx and the field error e. The last three say how AT's passes differ
    in the path length: the factors of x² and of y², and whether x x′ stands in for y y′.
    """
    length, h, dispersion = values[at], values[at + 3], values[at + 4]
    for v in range(0, end, LANES):
        x, px, y, py = transverse(block, v)
        delta, inverse = load(block, v + DELTA), load(block, v + INVERSE)
        xp, yp, p = px * inverse, py * inverse, 1.0 + delta
        gx, gy = values[at + 1] * inverse, values[at + 2] * inverse
        cx, sx = _cos_and_sinc(values, length * length * gx)
        cy, sy = _cos_and_sinc(values, length * length * gy)
        sx, sy = length * sx, length * sy
        centre = dispersion * (delta - values[at + 5] * p)
        u = x - centre
        squares = values[at + 6] * u * u * (length - cx * sx)
        squares = inverse * (squares + values[at + 7] * y * y * (length - cy * sy))
        squares = squares + xp * xp * (length + cx * sx) + yp * yp * (length + cy * sy)
        products = gx * sx * sx * u * xp + gy * sy * sy * (x * xp if values[at + 8] else y * yp)
        arc = h * (u * sx + centre * length) + dispersion * p * xp * (1.0 - cx)
        store(block, v + CT, load(block, v + CT) + 0.25 * squares - 0.5 * products + arc)
        x, px = centre + cx * u + sx * xp, p * (cx * xp - gx * sx * u)
        set_transverse(block, v, x, px, cy * y + sy * yp, p * (cy * yp - gy * sy * y))


@inlined
def solenoid(block: np.ndarray, end: int, values: np.ndarray, at: int) -> None:
    """Focusing by g² in both planes and a rotation by g L, for g = K/2(1 + δ). Parameters: L, K."""
    length = values[at]
    for v in range(0, end, LANES):
        x, px, y, py = transverse(block, v)
        inverse, half = load(block, v + INVERSE), 0.5 * values[at + 1]
        g, xp, yp = half * inverse, px * inverse, py * inverse
        cos, sinc = _cos_and_sinc(values, length * length * g * g)
        reach = length * sinc
        sin, u, w = g * reach, xp + g * y, yp - g * x
        store(block, v + CT, load(block, v + CT) + 0.5 * length * (u * u + w * w))
        x, px = cos * x + reach * xp, cos * px - half * sin * x
        y, py = cos * y + reach * yp, cos * py - half * sin * y
        x, px, y, py = (
            cos * x + sin * y,
            cos * px + sin * py,
            cos * y - sin * x,
            cos * py - sin * px,
        )
        set_transverse(block, v, x, px, y, py)
