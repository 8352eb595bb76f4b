"""The Numba kernel of the overlaps between coherent states and squeezed landmarks."""

import numpy as np

from quarkring.fast.jit import compiled
from quarkring.fast.simd import LANES, if_greater, load, splat, store

# Overlaps stop at e⁻³⁰, so that their products with gradients are never slow subnormal numbers.
FLOOR = np.float32(-30)


@compiled
def exponents(points: np.ndarray, gain: np.ndarray, shift: np.ndarray, out: np.ndarray) -> None:
    """out[i, k] = −Σⱼ (points[i, j]·gain[j, k] − shift[j, k])², for k in whole vectors.

    This takes as many operations as a matrix product with (x, x²), and nothing cancels.
    """
    rows, modes = points.shape
    count = gain.shape[1]
    for i0 in range(0, rows, 4):
        i1, i2, i3 = min(i0 + 1, rows - 1), min(i0 + 2, rows - 1), min(i0 + 3, rows - 1)
        for k in range(0, count, LANES):
            s0 = s1 = s2 = s3 = splat(out, 0)
            for j in range(modes):
                a, b = load(gain, j * count + k), load(shift, j * count + k)
                t0, t1 = points[i0, j] * a - b, points[i1, j] * a - b
                t2, t3 = points[i2, j] * a - b, points[i3, j] * a - b
                s0, s1, s2, s3 = s0 - t0 * t0, s1 - t1 * t1, s2 - t2 * t2, s3 - t3 * t3
            store(out, i0 * count + k, if_greater((FLOOR, s0, FLOOR, s0)))
            store(out, i1 * count + k, if_greater((FLOOR, s1, FLOOR, s1)))
            store(out, i2 * count + k, if_greater((FLOOR, s2, FLOOR, s2)))
            store(out, i3 * count + k, if_greater((FLOOR, s3, FLOOR, s3)))
