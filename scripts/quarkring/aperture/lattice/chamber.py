"""The optics at a ring's start, and the aperture that its chamber alone would leave there."""

from dataclasses import dataclass

import at
import numpy as np

from quarkring.aperture.lattice.modes import find_modes
from quarkring.aperture.lattice.orbit import has_aperture, in_4d, search_orbit, without_apertures


@dataclass(frozen=True)
class StartOptics:
    """Each is for x and y, on momentum, and NaN if the ring is unstable there."""

    beta: np.ndarray
    gamma: np.ndarray  # a particle that starts at x with no slope has the invariant γ x²
    chamber: np.ndarray  # the x and y from which linear motion just reaches a wall, or infinity


def start_optics(ring: at.Lattice) -> StartOptics:
    walled = np.array([k for k, element in enumerate(ring) if has_aperture(element)], int)
    bare = in_4d(without_apertures(ring))
    places, back = np.unique(np.concatenate([[0], walled, walled + 1]), return_inverse=True)
    orbit = search_orbit(bare)
    if orbit is None or not (modes := find_modes(bare, orbit, places)):
        return StartOptics(*np.full((3, 2), np.nan))
    gamma = np.abs(modes.basis[0, [1, 3], [0, 2]]) ** 2
    centres = bare.find_orbit(places, orbit=orbit)[1][back[1:]][:, [0, 2]]
    walls = np.tile(np.reshape([_walls(ring[k]) for k in walled], (-1, 2, 2)), (2, 1, 1))
    room = np.minimum(centres - walls[..., 0], walls[..., 1] - centres).clip(0)
    invariant = (room**2 / modes.beta[back[1:]]).min(axis=0, initial=np.inf)
    return StartOptics(modes.beta[0], gamma, np.sqrt(invariant / gamma))


def _walls(element: at.Element) -> np.ndarray:
    """[plane, lower and upper]."""
    given, boxes = vars(element), [np.array([-np.inf, np.inf] * 2)]
    if element.PassMethod != "LongtAperturePass":
        boxes += [np.ravel(given[name])[:4] for name in ("RApertures", "Limits") if name in given]
        boxes += [np.kron(given[name], [-1, 1]) for name in ("EApertures", "Axes") if name in given]
    sides = np.reshape(boxes, (-1, 2, 2))
    return np.column_stack([sides[..., 0].max(axis=0), sides[..., 1].min(axis=0)])
