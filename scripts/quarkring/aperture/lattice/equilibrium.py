"""The beam that radiation leaves in a ring, by AT's envelope of Ohmi's."""

import math
from dataclasses import dataclass

import at

from quarkring.aperture.lattice.orbit import closed_orbit, synchronous_orbit, without_apertures
from quarkring.aperture.lattice.rings import full_turn
from quarkring.aperture.tracking.six_d import switch_on_6d
from quarkring.errors import UserError

USUAL_FREQUENCY, OVERVOLTAGE = 500e6, 2.0


@dataclass(frozen=True)
class Equilibrium:
    emittance_x: float  # m·rad, of the normal mode
    emittance_y: float
    energy_spread: float
    bunch_length: float  # rms, in m


def equilibrium(ring: at.Lattice) -> Equilibrium:
    """`ring` has RF and radiation on, and no chamber."""
    start, beam, _ = ring.ohmi_envelope(orbit=synchronous_orbit(ring)[0])
    x, y, _ = map(float, beam.mode_emittances)
    return Equilibrium(x, y, math.sqrt(start.r66[4, 4]), math.sqrt(start.r66[5, 5]))


def with_usual_rf(given: at.Lattice) -> at.Lattice:
    """A radiating full turn, with one cavity near 500 MHz in place of any that it has.

    That serves for what does not depend on the RF, such as the emittances.
    """
    ring = full_turn(given)
    for index, element in enumerate(ring):
        if isinstance(element, at.RFCavity):
            ring[index] = at.Drift(element.FamName, element.Length)
    bare = without_apertures(ring)
    orbit = closed_orbit(bare)
    lag = bare.find_orbit(at.End, orbit=orbit)[1][0, 5] - orbit[5]
    revolution = at.constants.clight / (ring.circumference + lag)
    harmonic, voltage = round(USUAL_FREQUENCY / revolution), OVERVOLTAGE * ring.energy_loss
    cavity = at.RFCavity("RF", 0, voltage, harmonic * revolution, harmonic, ring.energy)
    cavity.PassMethod = "IdentityPass"
    ring.append(cavity)
    switch_on_6d(ring, ring, None)
    return ring


def emittances(ring: at.Lattice) -> dict[str, float]:
    """NaN for a ring that damps to none."""
    try:
        beam = equilibrium(without_apertures(with_usual_rf(ring)))
    except (UserError, at.AtError):
        return {"emittance_x": math.nan, "emittance_y": math.nan}
    return {"emittance_x": beam.emittance_x, "emittance_y": beam.emittance_y}
