"""The kernel of a researcher's own continuous-variable circuit, given by its Gaussian states."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from quarkring.errors import UserError, check_choice, check_positive
from quarkring.fast.simd import LANES
from quarkring.fast.threads import aligned
from quarkring.memory import check_fits
from quarkring.quantum.gaussian import _dense
from quarkring.quantum.gaussian import reference as gaussian_reference
from quarkring.quantum.kernel import ENGINES, Kernel
from quarkring.quantum.limits import MAX_STATE_MODES

TOLERANCE = 1e-6  # relative, of a covariance's symmetry and of the uncertainty principle
LARGEST_VARIANCE = 1e6  # of the vacuum's, which is 60 dB; rounding errors grow as its square


@dataclass(eq=False)
class GaussianStateKernel(Kernel):
    """Tr ρ(x)ρ(y) of the Gaussian states that `state` gives, with no cut-off in photon number.

    `state(x)` takes one row and returns `(means, covariance)` as thewalrus builds them, in the
    order x₀ … xₙ₋₁, p₀ … pₙ₋₁ and with this `hbar`. For pure states K is their fidelity. A mixed
    state, as loss makes, has its purity on the diagonal, which is what a swap test measures.
    States are remembered, so `state` must depend only on its row: for other gates, set a new one.
    The other arguments are those of `CircuitKernel`.
    """

    state: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
    hbar: float = 2.0
    engine: str = "fast"
    shots: int | None = None
    random_state: Any = None
    scale: Any = 1.0
    dtype: Any = "float32"

    library = "thewalrus"
    has_unit_diagonal = False
    tile = 128
    rounding = 2e-7  # only the result is rounded to float32

    def _embed(self, rows: np.ndarray) -> np.ndarray:
        """[row, 2n + 1, 2n]: the covariance and then the means, in units for which ħ = 1."""
        check_choice("engine", self.engine, ENGINES)
        check_positive("hbar", self.hbar)
        first = self._state(rows[0])
        check_fits(len(rows) * first.nbytes, "These Gaussian states")
        states = np.empty((len(rows), *first.shape))
        for number, row in enumerate(rows):
            state = self._state(row) if number else first
            if state.shape != first.shape:
                raise UserError("The state must have the same number of modes for every row.")
            states[number] = state
        states[:, :-1] /= self.hbar
        states[:, -1] /= np.sqrt(self.hbar)
        for start in range(0, len(states), 256):
            self._check_physical(states[start : start + 256, :-1])
        return states

    def _state(self, row: np.ndarray) -> np.ndarray:
        if not callable(self.state):
            raise UserError("state must be a function from one row to (means, covariance).")
        given = self.state(row.astype(float))
        try:
            parts = list(map(np.asarray, given)) if isinstance(given, tuple | list) else []
        except ValueError:
            raise UserError("The state's means or covariance has rows of unequal length.") from None
        size = parts[0].size if parts else 0
        if [part.shape for part in parts] != [(size,), (size, size)] or size % 2 or not size:
            found = (
                f"the shapes {[part.shape for part in parts]}" if parts else type(given).__name__
            )
            raise UserError(
                "The state must be (means, covariance), of the shapes (2n,) and (2n, 2n) for n "
                f"modes; the function gave {found}."
            )
        if size > 2 * MAX_STATE_MODES:
            raise UserError(f"The state has {size // 2} modes; use at most {MAX_STATE_MODES}.")
        state = np.real_if_close(np.vstack(parts[::-1]))
        if state.dtype.kind not in "fiu" or not np.isfinite(state).all():
            raise UserError("The state's means and covariance must be real and finite.")
        return np.asarray(state, float)

    def _check_physical(self, covariances: np.ndarray) -> None:
        largest, size = np.abs(covariances).max(), covariances.shape[1]
        if 2 * largest > LARGEST_VARIANCE:
            raise UserError(
                "A state is squeezed by over 60 dB, too much for float64; scale the features."
            )
        form = np.kron([[0, 0.5j], [-0.5j, 0]], np.eye(size // 2)) + TOLERANCE * np.eye(size)
        try:
            np.linalg.cholesky(covariances + form + 1e-12 * largest * np.eye(size))
            physical = np.abs(covariances - covariances.swapaxes(1, 2)).max() < TOLERANCE * largest
        except np.linalg.LinAlgError:
            physical = False
        if not physical:
            raise UserError(
                f"A covariance is not that of a quantum state with ħ = {self.hbar:g}. Set hbar, "
                "and order the quadratures x₀ … xₙ₋₁, p₀ … pₙ₋₁, as thewalrus's xpxp_to_xxpp does."
            )

    def _overlaps(self, left: np.ndarray, right: np.ndarray, double: bool) -> np.ndarray:
        if self.engine == "reference":
            return _by_libraries(left, right)
        matrix = np.empty((len(left), len(right)), float if double else np.float32)
        others, work = aligned((2, *left.shape[1:], LANES), np.float64)
        _dense.overlaps(left, right, others, work, matrix)
        return matrix


def _by_libraries(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """thewalrus's fidelity is Tr ρσ only if one state is pure. Otherwise SciPy gives the overlap
    of the two Wigner functions."""
    from scipy.stats import multivariate_normal

    if np.abs(np.linalg.slogdet(2 * right[:, :-1])[1]).max() < 1e-7:
        ours = (np.concatenate([2**0.5 * s[:, -1:], 2 * s[:, :-1]], axis=1) for s in (left, right))
        return gaussian_reference.overlaps(*ours)
    pairs = [multivariate_normal.logpdf(a[-1], b[-1], a[:-1] + b[:-1]) for a in left for b in right]
    return np.exp(np.array(pairs) + left.shape[2] / 2 * np.log(2 * np.pi)).reshape(len(left), -1)
