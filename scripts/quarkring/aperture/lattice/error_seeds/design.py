"""What a correction knows of the ring without errors."""

import warnings
from dataclasses import dataclass
from typing import Self

import at
import numpy as np

from quarkring.aperture.lattice.error_seeds.instruments import Instruments, place_instruments
from quarkring.aperture.lattice.error_seeds.spec import ErrorSpec
from quarkring.aperture.lattice.magnets import Magnet, find_magnets
from quarkring.aperture.lattice.modes import Modes, find_modes
from quarkring.aperture.lattice.orbit import closed_orbit
from quarkring.errors import UserError


@dataclass(frozen=True)
class Design:
    orbit: np.ndarray  # [element, coordinate], with the end of the ring last
    modes: Modes  # at the same places
    chromaticities: np.ndarray
    magnets: list[Magnet]
    instruments: Instruments
    orbit_responses: list[np.ndarray]  # [monitor, corrector] for each plane, in m/rad

    @classmethod
    def of(cls, ring: at.Lattice, spec: ErrorSpec) -> Self:
        """`ring` is a full 4D turn with no chamber."""
        everywhere, start = np.arange(len(ring) + 1), closed_orbit(ring)
        if not (modes := find_modes(ring, start, everywhere)):
            raise UserError("The lattice is unstable without errors; check its quadrupoles.")
        magnets = find_magnets(ring)
        placed = place_instruments(ring, magnets, modes, spec)
        responses = [
            at.OrbitResponseMatrix(ring, plane, placed.monitors, placed.correctors)
            for plane in (0, 1)
        ]
        return cls(
            ring.find_orbit(everywhere, orbit=start)[1],
            modes,
            chromaticities(ring, start),
            magnets,
            placed,
            [response.build_analytical() for response in responses],
        )


def chromaticities(ring: at.Lattice, orbit: np.ndarray) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        return np.asarray(ring.get_optics(orbit=orbit, get_chrom=True)[1].chromaticity)
