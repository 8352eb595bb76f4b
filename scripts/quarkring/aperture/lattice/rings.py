"""One full turn of a storage ring, and its linear optics."""

import copy
import math
from collections.abc import Iterable
from typing import Any

import at
import numpy as np

from quarkring.aperture.lattice.orbit import closed_orbit
from quarkring.aperture.lattice.periods import periods_by_bend
from quarkring.errors import UserError


def check_lattice(ring: object) -> None:
    if not isinstance(ring, at.Lattice):
        raise UserError(f"The ring is a {type(ring).__name__}; load it with load_ring first.")
    for each in ring:
        # AT tests for the one and applies the other, which ends the process if that is missing.
        if each.PassMethod == "WiggLinearPass" and hasattr(each, "T2") != hasattr(each, "R2"):
            raise UserError(
                f"AT's WiggLinearPass crashes on {each.FamName!r}, which has only one of T2 and "
                "R2; give it both, as at.transform_elem does."
            )


def full_turn(lattice: at.Lattice, periods: int | None = None) -> at.Lattice:
    """A copy that goes once around the ring, with radiation and cavities off.

    AT counts a pass through the list as a turn, whatever the periodicity. The total bend says how
    often the list repeats; the lattice's own word is taken only where the bend does not tell.
    """
    periods = periods or periods_by_bend(lattice) or lattice.periodicity
    elements = [copied(element) for _ in range(periods) for element in lattice]
    particle = lattice.particle
    if particle.rest_energy > 0 and holds_electrons(lattice):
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
    if getattr(lattice, "whole_turn", False):  # see `read_ring`
        ring.whole_turn = True
    ring.disable_6d()
    return ring


def copied(element: at.Element) -> at.Element:
    """A deep copy, in a tenth of the time that AT's takes."""
    twin = object.__new__(type(element))
    vars(twin).update(vars(element))
    for name, value in vars(element).items():
        if not isinstance(value, str | int | float):
            plain = isinstance(value, np.ndarray) and not value.dtype.hasobject
            vars(twin)[name] = value.copy("K") if plain else copy.deepcopy(value)
    return twin


def copied_lattice(lattice: at.Lattice) -> at.Lattice:
    twin = lattice.copy()
    twin[:] = [copied(element) for element in lattice]
    return twin


def divisible(element: at.Element) -> bool:
    """Whether two parts act as the whole does."""
    aligned = {"T1": 0, "T2": 0, "R1": np.eye(6), "R2": np.eye(6)}
    misaligned = any(np.any(getattr(element, name, none) != none) for name, none in aligned.items())
    return isinstance(element, at.Drift | at.Multipole) and not misaligned


def holds_electrons(lattice: at.Lattice) -> bool:
    return bool(lattice.particle.rest_energy < 2 * at.constants.e_mass)


def cavities(elements: Iterable[at.Element]) -> list[at.RFCavity]:
    return [element for element in elements if isinstance(element, at.RFCavity)]


def cavities_at(ring: at.Lattice, frequency: float) -> list[at.RFCavity]:
    """Those that run at this frequency, or within 0.1% of it."""
    running = (cavity for cavity in cavities(ring) if cavity.longt_motion)
    return [cavity for cavity in running if math.isclose(cavity.Frequency, frequency, rel_tol=1e-3)]


def optics(ring: at.Lattice) -> dict[str, Any]:
    """The ring's main figures, on momentum and without radiation, in eV and metres.

    `emittance`, the natural horizontal one in m·rad, is None for a ring with no equilibrium.
    """
    ring = full_turn(ring)
    orbit = closed_orbit(ring)
    # Whole turns of phase are counted from one point to the next, so every element is needed.
    _, whole, along = ring.get_optics(at.All, orbit=orbit, get_chrom=True)
    advances = np.diff(along.mu, axis=0)
    # AT counts phase forwards, and so adds a whole turn at an element of negative length.
    backwards = np.array([element.Length <= 0 for element in ring])[:, None] & (advances > math.pi)
    tunes = along.mu[-1] / math.tau - backwards.sum(axis=0)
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
    if not holds_electrons(ring) or not any(isinstance(each, at.Dipole) for each in ring):
        return None
    _, i2, _, i4, i5 = ring.get_radiation_integrals()
    emittance = at.constants.Cq * (ring.energy / at.constants.e_mass) ** 2 * i5 / (i2 - i4)
    return float(emittance) if np.isfinite(emittance) and emittance > 0 else None
