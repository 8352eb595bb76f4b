"""Numba kernels that finish a block of a kernel matrix."""

import numpy as np

from quarkring.fast.jit import compiled, inlined

f32 = np.float32


@compiled
def mirror(tile: np.ndarray, matrix: np.ndarray, top: int, left: int) -> None:
    """K[j, i] = K[i, j] for the entries of a tile below the diagonal."""
    rows, columns = tile.shape
    for start in range(0, rows, 16):
        stop = min(start + 16, rows)
        for j in range(columns):
            first = max(start, left + j - top + 1)
            target = matrix[left + j, top + first : top + stop]
            for i in range(len(target)):
                target[i] = tile[first + i, j]


@inlined
def _exp2(power: np.float32) -> np.float32:
    """2^power for power ≤ 0, to 2·10⁻⁷, in a form that vectorises. Nothing falls below 2⁻⁶⁰."""
    power = min(max(power, f32(-60)), f32(0))
    whole = np.rint(power)
    t = (power - whole) * f32(0.6931471805599453)
    series = f32(1 / 24) + t * (f32(1 / 120) + t * f32(1 / 720))
    series = f32(1) + t * (f32(1) + t * (f32(1 / 2) + t * (f32(1 / 6) + t * series)))
    return series * np.int32((np.int32(whole) + np.int32(127)) << np.int32(23)).view(np.float32)


@compiled
def coherent_overlaps(products: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """K = 2^(a·b − ½|a|² − ½|b|²) in place of a·b, given the halved squared lengths."""
    for i in range(products.shape[0]):
        row, own = products[i], left[i]
        for j in range(len(row)):
            row[j] = _exp2(f32(row[j] - own - right[j]))


@compiled
def squared_modulus(reals: np.ndarray, imaginaries: np.ndarray, mixed: np.ndarray) -> None:
    """|⟨a|b⟩|² in place of `reals`, from Re a·Re b, Im a·Im b and (Re a + Im a)·(Re b − Im b)."""
    for i in range(reals.shape[0]):
        for j in range(reals.shape[1]):
            real = reals[i, j] + imaginaries[i, j]
            imaginary = reals[i, j] - imaginaries[i, j] - mixed[i, j]
            reals[i, j] = min(real * real + imaginary * imaginary, f32(1))
