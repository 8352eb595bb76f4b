"""Where to find the momentum aperture, and which elements each of those positions stands for."""

import math
from dataclasses import dataclass
from typing import Any

import at
import numpy as np

from quarkring.aperture.lattice.modes import find_modes
from quarkring.aperture.lattice.orbit import closed_orbit, has_aperture, without_apertures
from quarkring.errors import UserError, check_count

IN_A_CELL, IN_A_RING = 40, 100  # positions, where cells repeat exactly and where they do not
GOLDEN = (math.sqrt(5) - 1) / 2
# What AT's passes read. Files also give their elements numbers and labels, which never repeat.
COMPARED = (
    *("Length", "BendingAngle", "EntranceAngle", "ExitAngle", "PolynomA", "PolynomB", "MaxOrder"),
    *("KickAngle", "FieldScaling", "FullGap", "FringeInt1", "FringeInt2", "K", "ByError"),
    *("T1", "T2", "R1", "R2", "RApertures", "EApertures", "Limits", "Axes"),
    *("M66", "Tijk", "Lw", "Bmax", "Bx", "By", "InvRho", "KxKz", "xkick", "ykick"),
)


@dataclass(frozen=True)
class Positions:
    tracked: np.ndarray  # element indices
    covered: np.ndarray  # the elements over which the lifetime is averaged, which have a length
    # For each of those, the number of the position that stands for it; None interpolates in s.
    stand_in: np.ndarray | None = None

    def spread(self, places: np.ndarray, values: np.ndarray) -> np.ndarray:
        """From a value at each position to one at each covered element. `places` is s."""
        if self.stand_in is not None:
            return np.asarray(values[self.stand_in])
        order = np.argsort(self.tracked)
        return np.asarray(
            np.interp(places[self.covered], places[self.tracked[order]], values[order])
        )


def given_positions(ring: at.Lattice, given: at.Lattice, positions: Any) -> Positions:
    """Indices, or any other of AT's `refpts`, in the lattice of which `ring` is a full turn."""
    try:
        indices = np.ravel(positions)
        if indices.dtype.kind not in "iu":
            indices = given.get_uint32_index(positions)
    except TypeError, ValueError, IndexError:
        indices = np.empty(0, int)
    if not len(indices) or indices.min() < 0 or indices.max() > len(ring):
        raise UserError(f"positions must be the indices of some elements, from 0 to {len(ring):,}.")
    span = np.arange(indices.min(), min(indices.max() + 1, len(ring)))
    return Positions(indices.astype(int), span[[ring[k].Length > 0 for k in span]])


def period(ring: at.Lattice) -> float:
    """The length after which the magnets and the chamber repeat exactly. Cavities do not count."""
    places = ring.get_s_pos(at.All)
    acting = [
        k
        for k, each in enumerate(ring)
        if has_aperture(each)
        or not (each.PassMethod in ("DriftPass", "IdentityPass") or isinstance(each, at.RFCavity))
    ]
    settings = [
        (
            ring[k].PassMethod,
            *(np.asarray(vars(ring[k]).get(name, 0)).tobytes() for name in COMPARED),
        )
        for k in acting
    ]
    for size in (size for size in range(1, len(acting)) if len(acting) % size == 0):
        length = places[-1] * size / len(acting)
        apart = places[acting[size:]] - places[acting[:-size]]
        if settings[size:] == settings[:-size] and np.allclose(apart, length, rtol=0, atol=1e-6):
            return float(length)
    return float(places[-1])


def chosen_positions(ring: at.Lattice, length: float, count: int | None) -> Positions:
    """A stratified sample of the first `length` metres of a 4D ring.

    A sudden δ starts an oscillation of the invariant δ²ℋ, so the aperture depends on ℋ more than on
    s. The elements are sorted by ℋ into groups of about equal scattering rate. One element of each
    group is tracked, and those are spread along the ring.
    """
    bare, places = without_apertures(ring), ring.get_s_pos(at.All)
    if count is None:
        count = IN_A_CELL if length < places[-1] else IN_A_RING
    check_count("aperture.lifetime.positions", count, least=2)
    lengths = np.diff(places)
    covered = np.flatnonzero((lengths > 0) & (places[:-1] < length - 1e-6))
    modes = find_modes(bare, closed_orbit(bare), covered)
    assert modes  # or `closed_orbit` would have said why not
    invariant = np.abs(np.linalg.solve(modes.basis, modes.dispersion[..., None])[:, 0, 0])
    rate = lengths[covered] / np.sqrt(modes.beta[:, 1])
    order = np.argsort(np.round(invariant, 8), kind="stable")
    shares = (np.cumsum(rate[order]) - rate[order] / 2) / rate.sum()
    group = np.empty(len(covered), int)
    group[order] = np.unique((count * shares).astype(int), return_inverse=True)[1]
    tracked = []
    for number in range(group.max() + 1):
        members = np.flatnonzero(group == number)
        reached = np.cumsum(rate[members])
        tracked.append(members[np.searchsorted(reached, (number + 1) * GOLDEN % 1 * reached[-1])])
    along = np.argsort(tracked)
    return Positions(covered[tracked][along], covered, np.argsort(along)[group])
