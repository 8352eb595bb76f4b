"""Coherent states |βx⟩, whose overlap is exp(−β²‖x − y‖²): one matrix product and one pass."""

import numpy as np

from quarkring.quantum._tiles import coherent_overlaps

# The exponent is a difference of terms of this size, which float32 holds to better than 10⁻⁵.
LONGEST_IN_FLOAT32 = 16.0


def states(rows: np.ndarray, beta: float | np.ndarray, double: bool = False) -> np.ndarray:
    """Amplitudes a, in units for which K = 2^(−½‖a − b‖²), and then ½|a|² as a last column."""
    unit = np.broadcast_to(beta * np.sqrt(2 / np.log(2)), rows.shape[1:])
    halves = np.square(rows, dtype=float) @ (unit**2 / 2)
    dtype = np.float32 if halves.max() <= LONGEST_IN_FLOAT32 and not double else np.float64
    embedded = np.empty((len(rows), rows.shape[1] + 1), dtype)
    np.multiply(rows, unit.astype(np.result_type(rows, dtype)), out=embedded[:, :-1])
    embedded[:, -1] = halves
    return embedded


def overlaps(left: np.ndarray, right: np.ndarray, double: bool) -> np.ndarray:
    a, b = left[:, :-1], right[:, :-1]
    if left.dtype == right.dtype == np.float32 and not double:
        halves = left[:, -1].copy(), right[:, -1].copy()
    else:
        centre = b.mean(axis=0, dtype=float)  # far from the origin, even float64 needs one
        a, b = a - centre, b - centre
        halves = np.einsum("ij,ij->i", a, a) / 2, np.einsum("ij,ij->i", b, b) / 2
    products = a @ b.T
    if double:
        products -= halves[0][:, None]
        products -= halves[1]
        return np.exp2(np.minimum(products, 0, out=products), out=products)
    coherent_overlaps(products, *halves)
    return products.astype(np.float32, copy=False)
