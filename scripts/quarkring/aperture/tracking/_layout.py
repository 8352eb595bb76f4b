"""How the kernels hold particles, and the operations that they know.

A block is a row of vectors, each of 16 particles. A vector holds AT's six coordinates, and
1/(1 + δ), which saves a division in every drift. A lost particle has NaN for x.

An operation is a code and the place of its parameters in one array of numbers. Its kernel says
what those are, and takes `(block, end, values, at)`: the block up to `end`, and `values[at:]`.
"""

from typing import Any

import numpy as np

from quarkring.fast.jit import inlined
from quarkring.fast.simd import LANES, load, store

X, PX, Y, PY, DELTA, CT, INVERSE = range(0, 7 * LANES, LANES)
VECTOR = 7 * LANES
BLOCK = 8  # vectors: enough to hide the latency of a kick, and few enough for the first cache

(
    DRIFT,
    MAGNET,
    RADIATING_MAGNET,
    CURVED_MAGNET,
    THIN_KICK,
    BEND_EDGE,
    CURVED_EDGE,
    QUADRUPOLE_FRINGE,
    LINEAR_MAGNET,
    SOLENOID,
    MATRIX,
    CAVITY,
    CHAMBER,
    LONGITUDINAL_LIMITS,
    AMPLITUDE_LIMIT,
    STRETCH,
    SAMPLE,
    RESTART,
) = range(18)

# A field is given as its form, its highest order n, and then Bₙ, Aₙ, …, B₀, A₀. The first two
# forms have only a normal term of order n and a dipole.
QUADRUPOLE, SEXTUPOLE, GENERAL = range(3)
# A chamber is given as its shape and four numbers: x and y from and to, or the inverse half-axes.
RECTANGLE, ELLIPSE = range(2)
CHECK_SIZE = 15  # a chamber, then x and y there as functions of x, px, y, py and 1
SAMPLE_SIZE = 6 * LANES


@inlined
def transverse(block: np.ndarray, v: int) -> tuple[Any, Any, Any, Any]:
    return load(block, v + X), load(block, v + PX), load(block, v + Y), load(block, v + PY)


@inlined
def set_transverse(block: np.ndarray, v: int, x: Any, px: Any, y: Any, py: Any) -> None:
    store(block, v + X, x)
    store(block, v + PX, px)
    store(block, v + Y, y)
    store(block, v + PY, py)
