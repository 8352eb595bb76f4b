"""Numba kernels of the SVM solver; `solver` states the problem."""

from typing import Any

import numpy as np

from quarkring.fast.jit import compiled, inlined
from quarkring.fast.simd import LANES, if_greater, largest, load, splat, store

f32 = np.float32
BARRED = f32(-1e30)  # added to the score of a variable that cannot move in a direction
FLATTEST = f32(1e-7)  # stands in for the curvature between two equal rows


@compiled
def scores(
    gradient: np.ndarray, beta: np.ndarray, bounds: np.ndarray, rise: np.ndarray, fall: np.ndarray
) -> tuple[float, float]:
    """rise = g where β may rise and fall = −g where it may fall, and the largest of each."""
    top, bottom = -np.inf, -np.inf
    for i in range(len(rise)):
        rise[i] = gradient[i] if beta[i] < bounds[1, i] else -np.inf
        fall[i] = -gradient[i] if beta[i] > bounds[0, i] else -np.inf
        top, bottom = max(top, rise[i]), max(bottom, fall[i])
    return top, bottom


@inlined
def _keep_best(score: Any, position: Any, best: Any, where: Any) -> tuple[Any, Any]:
    return if_greater((score, best, score, best)), if_greater((score, best, position, where))


@inlined
def _argmax(best: Any, where: Any) -> tuple[float, int]:
    top = largest(best)
    return top, int(largest(if_greater((top, best, -1, where))))


@inlined
def _gather(row: np.ndarray, chosen: np.ndarray, k: int, block: np.ndarray, known: Any) -> None:
    if not known[k]:
        known[k] = True
        for t in range(len(chosen)):
            block[k, t] = row[np.uint64(chosen[t])]


@compiled
def improve(
    gram: np.ndarray,
    rows: np.ndarray,
    chosen: np.ndarray,
    diagonal: np.ndarray,
    gradient: np.ndarray,
    beta: np.ndarray,
    bounds: np.ndarray,
    goal: float,
    steps: int,
    block: np.ndarray,
) -> np.ndarray:
    """Pairwise steps among the chosen variables until their gap is below `goal`; returns Δβ.

    i has the largest g that may rise, and j the largest gain (gᵢ − gⱼ)² / (Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ).
    """
    size, width = len(chosen), block.shape[1]
    # The last rows of the block hold the vectors, so that they are aligned as it is.
    g, rise, fall, own, position = block[-1], block[-2], block[-3], block[-4], block[-5]
    g[:], rise[:], fall[:] = 0, BARRED, BARRED
    local, low, high = beta[chosen], bounds[0][chosen], bounds[1][chosen]
    middle = np.median(gradient[chosen])  # only differences matter, and float32 holds small ones
    for t in range(size):
        g[t], own[t], position[t] = gradient[chosen[t]] - middle, diagonal[chosen[t]], t
        rise[t] = 0 if local[t] < high[t] else BARRED
        fall[t] = 0 if local[t] > low[t] else BARRED
    known = np.zeros(size, np.bool_)
    zero = splat(block, 0)
    i, j, step = 0, 0, 0.0
    for _ in range(steps):
        best, where = zero + BARRED, zero
        for t in range(0, size, LANES):
            value = load(g, t) - step * (load(block, i * width + t) - load(block, j * width + t))
            store(g, t, value)
            best, where = _keep_best(value + load(rise, t), load(position, t), best, where)
        top, i = _argmax(best, where)
        _gather(gram[rows[i]], chosen, i, block, known)
        best, where, gap = zero, zero, zero
        for t in range(0, size, LANES):
            drop = top - load(g, t) + load(fall, t)
            drop = if_greater((drop, 0, drop, 0))
            curvature = load(own, t) + own[i] - 2 * load(block, i * width + t)
            gain = drop * drop / if_greater((curvature, FLATTEST, curvature, FLATTEST))
            best, where = _keep_best(gain, load(position, t), best, where)
            gap = if_greater((drop, gap, drop, gap))
        if largest(gap) < goal:
            break
        j = _argmax(best, where)[1]
        _gather(gram[rows[j]], chosen, j, block, known)
        room_i, room_j = high[i] - local[i], local[j] - low[j]
        step = min((g[i] - g[j]) / max(own[i] + own[j] - 2 * block[i, j], FLATTEST), room_i, room_j)
        local[i] = high[i] if step == room_i else local[i] + step
        local[j] = low[j] if step == room_j else local[j] - step
        for t in (i, j):
            rise[t] = 0 if local[t] < high[t] else BARRED
            fall[t] = 0 if local[t] > low[t] else BARRED
    change = local - beta[chosen]
    beta[chosen] = local
    return change


@compiled
def descend(
    gram: np.ndarray, rows: np.ndarray, change: np.ndarray, whole: np.ndarray, start: int, stop: int
) -> None:
    """g −= Σ Δβᵣ K[r] in columns [start, stop), four rows to a pass, with sums in float64."""
    last, gradient = len(rows) - 1, whole[start:stop]
    for k in range(0, len(rows), 4):
        k1, k2, k3 = min(k + 1, last), min(k + 2, last), min(k + 3, last)
        r0, r1 = gram[rows[k], start:], gram[rows[k1], start:]
        r2, r3 = gram[rows[k2], start:], gram[rows[k3], start:]
        c0, c1 = change[k], change[k1] * (k1 > k)
        c2, c3 = change[k2] * (k2 > k1), change[k3] * (k3 > k2)
        for t in range(len(gradient)):
            gradient[t] -= c0 * r0[t] + c1 * r1[t] + c2 * r2[t] + c3 * r3[t]


@compiled
def swap_columns(gram: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    """K[:, first] ↔ K[:, second]."""
    for r in range(len(gram)):
        row = gram[r]
        for t in range(len(first)):
            a, b = np.uint64(first[t]), np.uint64(second[t])
            row[a], row[b] = row[b], row[a]
