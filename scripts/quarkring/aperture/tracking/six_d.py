"""What is switched on in a ring whose aperture is measured, in 4D and in 6D.

An aperture is a property of single particles, and must not depend on random numbers.
"""

import math
from itertools import cycle

import at
import numpy as np

from quarkring.aperture.lattice.rings import cavities
from quarkring.errors import UserError

NEVER_ON = (at.Collective, at.QuantumDiffusion, at.SimpleQuantDiff)
# These have no radiating version in AT. The first two have an integrator with the same field.
SAME_FIELD = {
    "QuadLinearPass": "StrMPoleSymplectic4Pass",
    "BendLinearPass": "BndMPoleSymplectic4Pass",
}
CANNOT_RADIATE = ("BndStrMPoleSymplectic4Pass", "WiggLinearPass", "QuadLinearFPass")
PHASE_PER_STEP = 0.02  # rad, at which that integrator moves a tune by less than 10⁻⁶


def is_set_to_6d(ring: at.Lattice) -> bool:
    """AT's `disable_6d` leaves crab cavities on, and still calls the lattice 6D."""
    return bool(ring.is_6d) and any(
        element.longt_motion and not isinstance(element, at.CrabCavity) for element in ring
    )


def keep_single_particle_effects(ring: at.Lattice, six_d: bool) -> list[str]:
    """Switch off what `disable_6d` leaves on, and return a sentence if that was anything."""
    names = []
    for index, element in enumerate(ring):
        method = element.PassMethod
        if method in ("BeamMomentsPass", "SliceMomentsPass"):
            ring[index] = at.Marker(element.FamName)
        elif method == "CrabCavityPass" and not six_d:
            element.PassMethod = "DriftPass"
            ring.disable_6d()  # for AT to look again at whether the lattice is 6D
        elif method == "VariableThinMPolePass" and element.Mode == at.ACMode.WHITENOISE:
            ring[index] = at.Marker(element.FamName)
            names.append(element.FamName)
    return [f"The random kicks of {_listed(names)} are switched off."] if names else []


def switch_on_6d(ring: at.Lattice, given: at.Lattice, rf_voltage: float | None) -> list[str]:
    """Switch `ring`, a full turn of `given`, to 6D, and return a sentence on what cannot radiate.

    If `given` has a cavity on, it says what else is on. Otherwise cavities, dipoles, quadrupoles
    and wigglers are, as is AT's custom.
    """
    if rf_voltage is not None:
        _set_voltage(ring, rf_voltage)
    if not any(cavity.Voltage and cavity.Frequency > 0 for cavity in cavities(ring)):
        raise UserError(
            "6D tracking needs an RF cavity with a voltage and a frequency, and the lattice has "
            "none: radiation would lose every particle. Add one, give it aperture.rf_voltage, or "
            "set aperture.six_d to false."
        )
    if any(cavity.longt_motion for cavity in cavities(given)):
        for element, original in zip(ring, cycle(given)):
            if original.longt_motion and not isinstance(original, NEVER_ON):
                element.PassMethod = original.PassMethod.replace("QuantPass", "RadPass")
        ring.enable_6d(all_pass=None)  # changes no element, but marks the lattice as 6D
        return []
    for element in ring:
        if element.PassMethod in SAME_FIELD:
            _use_integrator(element)
    kept = [(each, each.PassMethod) for each in ring if each.PassMethod in CANNOT_RADIATE]
    ring.enable_6d(collective_pass=None, diffusion_pass=None, simplequantdiff_pass=None)
    for element, method in kept:
        element.PassMethod = method
    names = [f"{element.FamName} ({method})" for element, method in kept]
    return [f"AT has no radiating pass for {_listed(names)}, so no energy is lost there."] * bool(
        kept
    )


def _set_voltage(ring: at.Lattice, voltage: float) -> None:
    """Share it among the cavities of the lowest frequency, in their present proportions."""
    tuned = [cavity for cavity in cavities(ring) if cavity.Frequency > 0]
    lowest = min((cavity.Frequency for cavity in tuned), default=0)
    main = [cavity for cavity in tuned if math.isclose(cavity.Frequency, lowest, rel_tol=1e-3)]
    total = sum(abs(cavity.Voltage) for cavity in main)
    for cavity in main:
        cavity.Voltage = voltage * (cavity.Voltage / total if total else 1 / len(main))


def _use_integrator(magnet: at.Element) -> None:
    """A linear pass heeds only the gradient, the bend's edges and its error of field."""
    given = vars(magnet)
    gradient = given["PolynomB"][1] if "PolynomB" in given else given.get("K", 0.0)
    bend = magnet.PassMethod == "BendLinearPass"
    h = magnet.BendingAngle / magnet.Length if bend else 0.0
    phase = magnet.Length * math.sqrt(abs(gradient) + h * h)
    for name in [name for name in given if name.startswith(("FringeQuad", "FringeBend"))]:
        del given[name]
    for name in ("KickAngle", "FieldScaling", "RApertures", "EApertures"):
        given.pop(name, None)
    given.update(
        PassMethod=SAME_FIELD[magnet.PassMethod],
        PolynomB=np.array([h * given.get("ByError", 0.0), gradient]),
        PolynomA=np.zeros(2),
        MaxOrder=1,
        NumIntSteps=max(4, math.ceil(phase / PHASE_PER_STEP)),
    )


def _listed(names: list[str]) -> str:
    return ", ".join(dict.fromkeys(names))
