"""The equilibrium beam of a radiating ring, from Ohmi's envelope formalism in AT."""

import math
from dataclasses import dataclass

import at
import numpy as np

from quarkring.aperture.lattice.orbit import (
    closed_orbit,
    in_4d,
    synchronous_orbit,
    without_apertures,
)
from quarkring.aperture.lattice.rings import full_turn, holds_electrons
from quarkring.aperture.lattice.six_d import switch_on_6d
from quarkring.errors import UserError

USUAL_FREQUENCY, OVERVOLTAGE = 500e6, 2.0
RF_PHASES = 20_001  # at which the potential is summed, over one RF wave


@dataclass(frozen=True)
class Equilibrium:
    emittance_x: float  # m·rad, of the normal mode
    emittance_y: float
    energy_spread: float
    bunch_length: float  # rms, in m


def equilibrium(ring: at.Lattice) -> Equilibrium:
    """`ring` has RF and radiation on, and no chamber."""
    if not holds_electrons(ring) or not ring.energy_loss > 0:
        raise UserError(
            "The lattice has no equilibrium beam, and so no Touschek lifetime. That needs "
            "electrons or positrons, and bends with a length, since thin ones do not radiate."
        )
    orbit, _ = synchronous_orbit(ring)
    try:
        start, beam, _ = _without_radiating_matrices(ring).ohmi_envelope(orbit=orbit)
    except (AttributeError, ValueError, at.AtError) as error:
        raise UserError(
            f"AT cannot find the lattice's equilibrium beam: {str(error).rstrip('.')}. Check the "
            "elements that radiate."
        ) from error
    x, y, _ = map(float, beam.mode_emittances)
    variances = np.diag(start.r66)[4:]
    if not min(x, *variances, *beam.damping_rates) > 0:
        raise UserError(
            "Radiation does not damp the lattice to an equilibrium in all three planes; check its "
            "damping partition."
        )
    spread, length = map(float, np.sqrt(variances))
    return Equilibrium(x, y, spread, _length_in_harmonic_rf(ring, orbit, spread) or length)


def _without_radiating_matrices(ring: at.Lattice) -> at.Lattice:
    """The same motion. AT takes whatever radiates for a magnet, and fails at a matrix."""
    plain = ring.copy()
    for index, element in enumerate(ring):
        if element.PassMethod == "Matrix66RadPass":
            plain[index] = element.copy()
            plain[index].update(PassMethod="Matrix66Pass", M66=element.M66Rad)
    return plain


def _length_in_harmonic_rf(ring: at.Lattice, orbit: np.ndarray, spread: float) -> float | None:
    """The rms of the density exp(∫ gain dz / (α C σδ²)), or None for RF of one frequency.

    The envelope is linear, so its bunch length grows without limit as the potential is flattened.
    """
    acting = [
        k
        for k, each in enumerate(ring)
        if isinstance(each, at.RFCavity) and each.longt_motion and each.Voltage
    ]
    frequencies = [ring[k].Frequency for k in acting]
    if math.isclose(min(frequencies), max(frequencies), rel_tol=1e-3):
        return None
    z = np.linspace(-0.5, 0.5, RF_PHASES) * at.constants.clight / min(frequencies)
    gain, middle = np.zeros(RF_PHASES), RF_PHASES // 2
    for k, lag in zip(acting, ring.find_orbit(acting, orbit=orbit)[1][:, 5], strict=True):
        gain -= ring[k].Voltage / ring.energy * np.sin(rf_phase(ring[k], lag + z))
    gain -= gain[middle]
    scale = in_4d(ring).get_mcf() * ring.circumference * spread**2
    potential = -(np.cumsum(gain) - gain / 2) * (z[1] - z[0]) / scale
    bucket = slice(potential[:middle].argmax(), middle + potential[middle:].argmax() + 1)
    density = np.exp(potential[bucket].min() - potential[bucket])
    return math.sqrt(np.cov(z[bucket], aweights=density, ddof=0))


def rf_phase(cavity: at.RFCavity, ct: np.ndarray) -> np.ndarray:
    """A particle of that `ct` loses the cavity's voltage times the sine of this."""
    waves = cavity.Frequency * (ct - getattr(cavity, "TimeLag", 0.0)) / at.constants.clight
    return np.asarray(math.tau * waves - getattr(cavity, "PhaseLag", 0.0))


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
    """The equilibrium emittances, or NaN for a ring that has no equilibrium."""
    try:
        beam = equilibrium(without_apertures(with_usual_rf(ring)))
    except UserError, at.AtError:
        return {"emittance_x": math.nan, "emittance_y": math.nan}
    return {"emittance_x": beam.emittance_x, "emittance_y": beam.emittance_y}
