"""Numba kernels for squeezed states; `squeezed` explains the representation."""

from typing import Any

import numpy as np

from quarkring.fast.jit import compiled, inlined
from quarkring.fast.simd import LANES, load, splat, sqrt, store

# Fill-in decays along the band. This floor keeps it clear of subnormal numbers, which are slow.
FLOOR = 1e-15


@inlined
def _place(mode: int, modes: int) -> int:
    return min(2 * mode, 2 * (modes - mode) - 1)


@inlined
def _mix(matrix: np.ndarray, i: int, j: int, column: int, cosh: float, sinh: float) -> None:
    a, b = matrix[i, column], matrix[j, column]
    a, b = cosh * a + sinh * b, cosh * b + sinh * a
    matrix[i, column] = 0.0 if abs(a) < 1e-100 else a
    matrix[j, column] = 0.0 if abs(b) < 1e-100 else b


@compiled
def evolve(
    rows: np.ndarray, depth: int, beta: np.ndarray, gamma: np.ndarray
) -> tuple[np.ndarray, ...]:
    """M and the means of each event. With r = γxᵢ, and likewise with i and j exchanged:

    D: uᵢ, vᵢ += √2 βxᵢ.    S: uᵢ → uᵢ cosh r − uⱼ sinh r,  vᵢ → vᵢ cosh r + vⱼ sinh r.
    """
    events, modes = rows.shape
    odd = modes % 2
    factors = np.zeros((events, 1 + odd, modes, modes))
    means = np.zeros((events, 1 + odd, modes, 2))
    for event in range(events):
        x = rows[event]
        for f in range(1 + odd):
            factor, mean = factors[event, f], means[event, f]
            for i in range(modes):
                factor[i, i] = 1
            for operation in range(depth):
                for mode in range(modes):
                    i, j = _place(mode, modes), _place((mode + 1) % modes, modes)
                    if operation % 2 == 0:
                        shift = np.sqrt(2) * beta[mode] * x[mode]
                        mean[i, 0] += shift
                        if not odd:
                            mean[i, 1] += -shift if mode % 2 else shift
                        continue
                    r = gamma[mode] * x[mode] * (1 if f else -1)
                    cosh, sinh = (np.exp(2 * r), 0.0) if i == j else (np.cosh(r), np.sinh(r))
                    for column in range(modes):
                        _mix(factor, i, j, column, cosh, sinh)
                    for column in range(2):
                        _mix(mean, i, j, column, cosh, sinh)
    return factors, means


@compiled
def pack(covariances: np.ndarray, means: np.ndarray, small: np.ndarray) -> tuple[np.ndarray, ...]:
    """The means and the band of (V − 1)/2 by column, and the diagonals that each event needs."""
    events, factorisations, modes, _ = covariances.shape
    widths = np.ones(events, np.int64)
    for event in range(events):
        for f in range(factorisations):
            for j in range(modes):
                for i in range(j + widths[event], modes):
                    if abs(covariances[event, f, j, i]) > small[event]:
                        widths[event] = i - j + 1
    columns = np.zeros((events, factorisations, modes, 2 + widths.max()))
    for event in range(events):
        for f in range(factorisations):
            for j in range(modes):
                columns[event, f, j, 0] = means[event, f, j, 0]
                columns[event, f, j, 1] = means[event, f, j, 1]
                for d in range(min(widths[event], modes - j)):
                    columns[event, f, j, 2 + d] = covariances[event, f, j, j + d] / 2 + FLOOR
                columns[event, f, j, 2] -= 0.5
    return columns, widths


@inlined
def _entry(own: np.ndarray, others: np.ndarray, at: int) -> Any:
    return load(others, at * LANES) + own[at]


@inlined
def _factorise(
    own: np.ndarray, others: np.ndarray, first: int, modes: int, width: int, work: np.ndarray
) -> tuple[Any, Any]:
    """δᵀS⁻¹δ and det S − 1 for one event against several, by Cholesky's S = LLᵀ, four rows a step.

    Column j of `work` gets L⁻¹δ for both means, then L[j + d, j] for d < width, then zeros.
    Pivots and the determinant are stored minus 1, since float32 roundings near 1 would add up.
    """
    stride = work.shape[1]
    step, start = stride * LANES, (work.shape[0] - modes) * stride * LANES
    zero = splat(work, 0)
    distance, excess = zero, zero
    for j in range(modes):
        at, here = (first + j) * stride, start + j * step
        z0, z1 = load(others, at * LANES) - own[at], load(others, (at + 1) * LANES) - own[at + 1]
        inverse = zero
        for d in range(0, width, 4):
            a0, a1 = _entry(own, others, at + 2 + d), _entry(own, others, at + 3 + d)
            a2, a3 = _entry(own, others, at + 4 + d), _entry(own, others, at + 5 + d)
            for back in range(width - 1 - d, 0, -1):
                column = here - back * step
                pivot_row = column + (2 + back) * LANES
                factor, below = load(work, pivot_row), pivot_row + d * LANES
                a0 -= factor * load(work, below)
                a1 -= factor * load(work, below + LANES)
                a2 -= factor * load(work, below + 2 * LANES)
                a3 -= factor * load(work, below + 3 * LANES)
                if d == 0:
                    z0 -= factor * load(work, column)
                    z1 -= factor * load(work, column + LANES)
            if d == 0:
                inverse, excess = 1 / sqrt((a0 + 1,)), excess * (a0 + 1) + a0
            to = here + (2 + d) * LANES
            store(work, to, a0 * inverse)
            store(work, to + LANES, a1 * inverse)
            store(work, to + 2 * LANES, a2 * inverse)
            store(work, to + 3 * LANES, a3 * inverse)
        for d in range(width, width + 3):
            store(work, here + (2 + d) * LANES, zero)
        z0, z1 = z0 * inverse, z1 * inverse
        store(work, here, z0)
        store(work, here + LANES, z1)
        distance += z0 * z0 + z1 * z1
    return distance, excess


@compiled
def overlaps(
    left: np.ndarray,
    left_widths: np.ndarray,
    right: np.ndarray,
    right_widths: np.ndarray,
    others: np.ndarray,
    work: np.ndarray,
    matrix: np.ndarray,
) -> None:
    """K = exp(−¼ δᵀS⁻¹δ)/√det S over both quadratures, with the right events in the lanes."""
    factorisations, modes, stride, _ = others.shape
    own = np.zeros((len(left), factorisations * modes * stride), left.dtype)
    for i in range(len(left)):
        for f in range(factorisations):
            for j in range(modes):
                for d in range(2 + left_widths[i]):
                    own[i, (f * modes + j) * stride + d] = left[i, f, j, d]
    result = np.empty(2 * LANES, left.dtype)
    for start in range(0, len(right), LANES):
        count = min(LANES, len(right) - start)
        widest = right_widths[start : start + count].max()
        others[:] = 0
        for f in range(factorisations):
            for j in range(modes):
                for lane in range(count):
                    for d in range(2 + widest):
                        others[f, j, d, lane] = right[start + lane, f, j, d]
        for i in range(len(left)):
            width = max(left_widths[i], widest)
            distance, determinant = splat(work, 0), splat(work, 1)
            for f in range(factorisations):
                part, excess = _factorise(own[i], others, f * modes, modes, width, work)
                distance, determinant = distance + part, determinant * (excess + 1)
            store(result, 0, distance)
            store(result, LANES, sqrt((determinant,)) if factorisations == 2 else determinant)
            for lane in range(count):
                matrix[i, start + lane] = min(1, np.exp(-result[lane] / 4) / result[LANES + lane])
