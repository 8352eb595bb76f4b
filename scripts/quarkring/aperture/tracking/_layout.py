"""How the kernels hold particles, and the operations that they know.

A block has a row for each of AT's six coordinates, and one for 1/(1 + δ), which saves a division
in every drift. Kernels take a vector of particles from it at a time. A lost particle has NaN for x.

An operation is a code and the place of its parameters in one array of numbers. Its kernel says
what those are, and takes `(block, end, values, at)`: the first `end` particles, and `values[at:]`.
"""

from typing import Any

import numpy as np

from quarkring.fast.jit import inlined
from quarkring.fast.simd import load, store

BLOCK = 128  # particles: enough to hide the latency of a kick, and few enough for the first cache
ROW = BLOCK + 8  # rows a multiple of 4 kB apart would contend for one place in that cache
X, PX, Y, PY, DELTA, CT, INVERSE = range(0, 7 * ROW, ROW)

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
# forms have only a normal term of order n and a dipole, and the third no skew term but A₀.
QUADRUPOLE, SEXTUPOLE, NORMAL, GENERAL = range(4)
# A chamber is given as its shape and four numbers: x and y from and to, or the inverse half-axes.
RECTANGLE, ELLIPSE = range(2)
CHECK_SIZE = 15  # a chamber, then x and y there as functions of x, px, y, py and 1
PROBE_COUNT = 16
SAMPLE_SIZE = 6 * PROBE_COUNT


@inlined
def transverse(block: np.ndarray, v: int) -> tuple[Any, Any, Any, Any]:
    return load(block, v + X), load(block, v + PX), load(block, v + Y), load(block, v + PY)


@inlined
def set_transverse(block: np.ndarray, v: int, x: Any, px: Any, y: Any, py: Any) -> None:
    store(block, v + X, x)
    store(block, v + PX, px)
    store(block, v + Y, y)
    store(block, v + PY, py)
