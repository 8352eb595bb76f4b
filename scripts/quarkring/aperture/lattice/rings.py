"""One full turn of a storage ring, from any file that AT reads, and its linear optics."""

import math
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import at
import numpy as np

from quarkring.aperture.lattice.formats import read_lattice
from quarkring.aperture.lattice.orbit import closed_orbit
from quarkring.errors import UserError, check_count, check_positive

LOAD_KEYS = ("energy", "harmonic_number", "periodicity", "use")
BEND_TOLERANCE = 2e-3  # of a turn; files round their angles
LOWEST_ENERGY = 1e6  # eV; anything less was meant in GeV or MeV


def load_ring(path: str | Path, **load: Any) -> at.Lattice:
    """One full turn of the ring in a lattice file, with radiation and cavities off.

    The keywords supply what a file lacks, and override what it has:

    energy           of the beam, in eV
    harmonic_number  of the whole ring; the cavities are tuned to it
    periodicity      how many times the file's lattice repeats, where its bends do not tell
    use              the name of the sequence, line or variable, in a file with several
    """
    path = Path(path)
    load = {key: value for key, value in load.items() if value is not None}
    _check_load(load)
    lattice = read_lattice(path, load.get("energy"), load.get("use"))
    if not lattice.energy > 0:
        raise UserError(f"{path} does not give the beam energy; set aperture.load.energy, in eV.")
    ring = full_turn(lattice, _periodicity(path, lattice, load.get("periodicity")))
    ring.name = ring.name or path.stem
    if "harmonic_number" in load:
        _tune_cavities(ring, load["harmonic_number"])
    return ring


def _check_load(load: dict[str, Any]) -> None:
    for key, value in load.items():
        if key not in LOAD_KEYS:
            raise UserError(f"aperture.load has no key {key!r}; it takes {', '.join(LOAD_KEYS)}.")
        if key == "energy":
            check_positive("aperture.load.energy", value)
            if value < LOWEST_ENERGY:
                raise UserError(f"aperture.load.energy is {value:g}; give it in eV, as in 3.0e+9.")
        elif key != "use":
            check_count(f"aperture.load.{key}", value)
        elif not isinstance(value, str):
            raise UserError(f"aperture.load.use is {value!r}; it must be a name.")


def _bend(lattice: at.Lattice) -> float:
    """The lattice's total bend, in turns."""
    return abs(sum(getattr(element, "BendingAngle", 0.0) for element in lattice)) / math.tau


def _periods_by_bend(lattice: at.Lattice) -> int | None:
    """How many copies of the lattice close a circle, if a whole number of them does."""
    bend = _bend(lattice)
    periods = round(1 / bend) if bend > BEND_TOLERANCE else 0
    return periods if abs(periods * bend - 1) < BEND_TOLERANCE else None


def _periodicity(path: Path, lattice: at.Lattice, asked: int | None) -> int:
    by_bend, bend = _periods_by_bend(lattice), _bend(lattice)
    if by_bend and asked not in (None, by_bend):
        raise UserError(
            f"aperture.load.periodicity is {asked}, but {path} bends by {360 * bend:.4g}°, so "
            f"its periodicity is {by_bend}. Remove the key."
        )
    if not by_bend and not asked and bend > BEND_TOLERANCE:
        raise UserError(
            f"{path} bends by {360 * bend:.5g}°, which is no whole fraction of a turn. If no "
            "magnet is missing, set aperture.load.periodicity to the times that it repeats."
        )
    return by_bend or asked or lattice.periodicity


def full_turn(lattice: at.Lattice, periods: int | None = None) -> at.Lattice:
    """A copy that goes once around the ring, with radiation and cavities off.

    AT counts a pass through the list as a turn, whatever the periodicity. The total bend says how
    often the list repeats; the lattice's own word is taken only where the bend does not tell.
    """
    periods = periods or _periods_by_bend(lattice) or lattice.periodicity
    elements = [element.deepcopy() for _ in range(periods) for element in lattice]
    particle = lattice.particle
    if particle.rest_energy > 0 and _electrons(lattice):
        # AT tracks at the speed of light, and warns of that at every copy if there is a mass.
        particle = at.Particle("relativistic", charge=particle.charge)
        for cavity in cavities(elements):
            cavity.Frequency /= lattice.beta
    ring = at.Lattice(
        elements,
        name=lattice.name,
        energy=lattice.energy,
        particle=particle,
        periodicity=1,
        cells=periods * getattr(lattice, "cells", 1),
    )
    ring.disable_6d()
    return ring


def _electrons(lattice: at.Lattice) -> bool:
    return bool(lattice.particle.rest_energy < 2 * at.constants.e_mass)


def cavities(elements: Iterable[at.Element]) -> list[at.RFCavity]:
    return [element for element in elements if isinstance(element, at.RFCavity)]


def _tune_cavities(ring: at.Lattice, harmonic_number: int) -> None:
    """Set the main cavities to a harmonic of the revolution; higher ones keep their multiple."""
    main = min((cavity.Frequency for cavity in cavities(ring) if cavity.Frequency > 0), default=0)
    for cavity in cavities(ring):
        multiple = round(cavity.Frequency / main) if cavity.Frequency > 0 else 1
        cavity.HarmNumber = multiple * harmonic_number
        cavity.Frequency = cavity.HarmNumber * ring.revolution_frequency
    with warnings.catch_warnings(action="ignore", category=at.AtWarning):  # of the fill pattern
        ring.harmonic_number = harmonic_number


def optics(ring: at.Lattice) -> dict[str, Any]:
    """The ring's main figures, on momentum and without radiation, in eV and metres.

    `emittance`, the natural horizontal one in m·rad, is None for a ring that damps to none.
    """
    ring = full_turn(ring)
    orbit = closed_orbit(ring)
    # Whole turns of phase are counted from one point to the next, so every element is needed.
    _, whole, along = ring.get_optics(at.All, orbit=orbit, get_chrom=True)
    tunes = along.mu[-1] / math.tau
    return {
        "energy": float(ring.energy),
        "circumference": float(ring.circumference),
        "cells": int(ring.cells),
        "tune_x": float(tunes[0]),
        "tune_y": float(tunes[1]),
        "chromaticity_x": float(whole.chromaticity[0]),
        "chromaticity_y": float(whole.chromaticity[1]),
        "emittance": _natural_emittance(ring),
    }


def _natural_emittance(ring: at.Lattice) -> float | None:
    """C_q γ² I₅ / (I₂ − I₄), for electrons or positrons."""
    if not _electrons(ring) or _bend(ring) == 0:
        return None
    _, i2, _, i4, i5 = ring.get_radiation_integrals()
    emittance = at.constants.Cq * (ring.energy / at.constants.e_mass) ** 2 * i5 / (i2 - i4)
    return float(emittance) if np.isfinite(emittance) and emittance > 0 else None
