"""The Gaussian map as thewalrus computes it: slow, and the definition of the fast engine.

ħ = 2 and quadratures are ordered x₀ … xₙ₋₁, p₀ … pₙ₋₁. A state is its means above its covariance.
"""

import numpy as np
from numpy.typing import ArrayLike


def states(rows: np.ndarray, depth: int, beta: ArrayLike, gamma: ArrayLike) -> np.ndarray:
    by_mode = [np.broadcast_to(each, rows.shape[1:]) for each in (beta, gamma)]
    return np.array([_state(x, depth, *by_mode) for x in rows.astype(float)])


def _state(x: np.ndarray, depth: int, beta: np.ndarray, gamma: np.ndarray) -> np.ndarray:
    from thewalrus import symplectic

    modes = len(x)
    means, covariance = symplectic.vacuum_state(modes)
    for operation in range(depth):
        for i in range(modes):
            if operation % 2 == 0:
                means = means + symplectic.expand_vector(beta[i] * x[i], i, modes)
                continue
            if modes == 1:  # its own neighbour: aᵢaⱼ + h.c. is a² + h.c.
                gate, acts_on = symplectic.squeezing(2 * gamma[i] * x[i], np.pi / 2), [0, 1]
            else:
                j = (i + 1) % modes
                gate = symplectic.two_mode_squeezing(gamma[i] * x[i], -np.pi / 2)
                acts_on = [i, j, modes + i, modes + j]
            means[acts_on] = gate @ means[acts_on]
            covariance[acts_on] = gate @ covariance[acts_on]
            covariance[:, acts_on] = covariance[:, acts_on] @ gate.T
    return np.vstack([means, covariance])


def overlaps(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    from thewalrus.quantum import fidelity

    # The formula holds the square root of a matrix that is zero for pure states. `atol` says that
    # it is, since the root of its rounding errors would spoil the fourth decimal.
    pairs = (fidelity(a[0], a[1:], b[0], b[1:], atol=1e300) for a in left for b in right)
    return np.real(list(pairs)).reshape(len(left), len(right))
