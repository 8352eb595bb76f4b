"""The normal modes of transverse motion along a 4D ring, from AT's transfer matrices."""

from dataclasses import dataclass

import at
import numpy as np

from quarkring.aperture.lattice.orbit import grows


def mode_basis(one_turn: np.ndarray) -> np.ndarray:
    """Columns: the horizontal mode, its conjugate, the vertical mode and its conjugate.

    Without coupling a mode is (√β, (i − α)/√β), and one turn multiplies it by exp(2πi × tune).
    """
    normalising, _ = at.a_matrix(one_turn[:4, :4])
    return np.asarray(normalising @ np.kron(np.eye(2), [[1, 1], [1j, -1j]]))


@dataclass(frozen=True)
class Modes:
    eigenvalues: np.ndarray  # of the four columns of the basis
    basis: np.ndarray  # [place, coordinate, column], carried from the start of the ring
    dispersion: np.ndarray  # [place, coordinate]

    @property
    def beta(self) -> np.ndarray:
        """[place, plane]."""
        return np.asarray(np.abs(self.basis[:, [0, 2], [0, 2]]) ** 2)


def find_modes(ring: at.Lattice, orbit: np.ndarray, places: np.ndarray) -> Modes | None:
    """About the closed orbit that starts at `orbit`. None if the motion is unstable."""
    one_turn, along = ring.find_m66(places, orbit=orbit)
    square = one_turn[:4, :4]
    if not np.isfinite(one_turn).all() or grows(square):
        return None
    try:
        basis = mode_basis(one_turn)
        eigenvalues = np.diag(np.linalg.solve(basis, square @ basis))
        dispersion = np.linalg.solve(np.eye(4) - square, one_turn[:4, 4])
    except at.AtError, np.linalg.LinAlgError:
        return None
    return Modes(eigenvalues, along[:, :4, :4] @ basis, along[:, :4, :5] @ np.append(dispersion, 1))
