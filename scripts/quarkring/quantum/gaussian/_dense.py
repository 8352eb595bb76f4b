"""The Numba kernel for overlaps of any Gaussian states."""

import numpy as np

from quarkring.fast.jit import compiled
from quarkring.fast.simd import LANES, load, splat, sqrt, store


@compiled
def overlaps(
    left: np.ndarray, right: np.ndarray, others: np.ndarray, work: np.ndarray, matrix: np.ndarray
) -> None:
    """K = exp(−½ δᵀS⁻¹δ)/√det S, with S = A + B and δ = a − b, and several right states at once.

    A state is [n + 1, n]: its matrix A, and then its means a. With δ as a last row under S,
    Cholesky's S = LLᵀ leaves L⁻¹δ there. `work` holds L, two of whose rows are found together.
    """
    size = left.shape[2]
    stride, result = size * LANES, np.empty(2 * LANES)
    for start in range(0, len(right), LANES):
        count = min(LANES, len(right) - start)
        for lane in range(LANES):
            state = right[start + min(lane, count - 1)]
            for i in range(size + 1):
                for j in range(min(i + 1, size)):
                    others[i, j, lane] = state[i, j] if i < size else -state[i, j]
        for row in range(len(left)):
            own = left[row]
            distance, root, inverse = splat(work, 0), splat(work, 1), splat(work, 1)
            for j in range(size):
                for i in range(j, size + 1, 2):
                    below, at = min(i + 1, size), j * LANES
                    first = load(others, i * stride + at) + own[i, j]
                    second = load(others, below * stride + at) + own[below, j]
                    for k in range(0, at, LANES):
                        factor = load(work, j * stride + k)
                        first -= factor * load(work, i * stride + k)
                        second -= factor * load(work, below * stride + k)
                    if i == j:
                        inverse = 1 / sqrt((first,))
                    store(work, i * stride + at, first * inverse)
                    store(work, below * stride + at, second * inverse)
                whitened = load(work, size * stride + j * LANES)
                distance, root = distance + whitened * whitened, root * inverse
            store(result, 0, distance)
            store(result, LANES, root)
            for lane in range(count):
                matrix[row, start + lane] = min(1, np.exp(-result[lane] / 2) * result[LANES + lane])
