"""How far a ring's optics are from the design, and how they respond to gradients.

AT has an analytical response for the orbit only, and would track the ring once for each magnet to
get this one. Both the modes and the dispersion are solutions of the linear motion that repeat after
a turn, but for a factor λ. Written in the design's basis, such a solution has constant coefficients
that jump by c at a gradient error. So the coefficient of column k, whose eigenvalue is λₖ, is
c λₖ/(λ − λₖ) before the error and greater by c after it.
"""

import math
from typing import Any

import numpy as np

from quarkring.aperture.lattice.modes import Modes

X, Y, DISPERSION = range(3)
# A solution, a column of the basis, and the size of its coefficient that is worth correcting.
# The rows are the β-beats (twice the coefficient), the two couplings, and the two dispersions.
TERMS = (
    (X, 1, 2.5e-3),
    (Y, 3, 2.5e-3),
    (X, 2, 5e-3),
    (X, 3, 5e-3),
    (DISPERSION, 0, 3e-4),
    (DISPERSION, 2, 3e-4),
)
TUNE_TOLERANCE = 1e-5
NORMS = np.array([2j, -2j, 2j, -2j])  # the symplectic product of each column with itself
NORMAL, SKEW = np.array([[-1, 0], [0, 1]]), np.array([[0, 1], [1, 0]])  # kicks per x and y


def _solutions(modes: Modes) -> np.ndarray:
    """[place, coordinate, solution]."""
    return np.concatenate([modes.basis[..., ::2], modes.dispersion[..., None]], axis=2)


def deviations(ideal: Modes, actual: Modes) -> np.ndarray:
    """The errors of the two tunes, and then `TERMS` at each place, each over its tolerance."""
    solutions = _solutions(actual)
    solutions[..., DISPERSION] -= ideal.dispersion
    coefficients = np.linalg.solve(ideal.basis, solutions)
    own = coefficients[:, [0, 2], [X, Y]]
    # The phases along the ring tell which whole number goes with the fraction of a tune.
    fraction = np.angle(actual.eigenvalues[::2] / ideal.eigenvalues[::2]) / math.tau
    slipped = np.unwrap(np.angle(own), axis=0) / math.tau
    tunes = fraction + np.round(slipped[-1] - slipped[0] - fraction)
    coefficients[..., :2] /= own[:, None]
    terms = np.concatenate([coefficients[:, k, solution] / size for solution, k, size in TERMS])
    return np.concatenate([tunes / TUNE_TOLERANCE, terms.real, terms.imag])


def gradient_response(
    ideal: Modes, monitors: np.ndarray, elements: np.ndarray, lengths: np.ndarray, kick: np.ndarray
) -> np.ndarray:
    """[row of `deviations`, element], per unit of integrated gradient.

    `ideal` has the modes at every element. Simpson's rule averages over an element's length.
    """
    columns = np.concatenate([ideal.basis, _solutions(ideal)], axis=2)
    first, last = columns[elements], columns[elements + 1]
    bulge = lengths[:, None, None] / 8 * (first[:, 1::2] - last[:, 1::2])
    middle = (first[:, ::2] + last[:, ::2]) / 2 + bulge
    jumps: Any = sum(
        weight * np.einsum("epk,pq,eqs->ske", place[..., :4].conj() / NORMS, kick, place[..., 4:])
        for weight, place in ((1 / 6, first[:, ::2]), (4 / 6, middle), (1 / 6, last[:, ::2]))
    )
    factors, after = [*ideal.eigenvalues[::2], 1.0], monitors[:, None] > elements
    rows = []
    for solution, k, size in TERMS:
        before = ideal.eigenvalues[k] / (factors[solution] - ideal.eigenvalues[k])
        rows.append(jumps[solution, k] / size * (before + after))
    tunes = jumps[[X, Y], [0, 2]].imag / math.tau
    terms = np.concatenate(rows)
    return np.concatenate([tunes / TUNE_TOLERANCE, terms.real, terms.imag])


def chromatic_response(ideal: Modes) -> np.ndarray:
    """[element, plane]: the chromaticities per unit of integrated PolynomB[2].

    `ideal` has the modes at every element.
    """
    product = ideal.dispersion[:, :1] * ideal.beta * [1, -1] / math.tau
    return np.asarray((product[:-1] + product[1:]) / 2)
