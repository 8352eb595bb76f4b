"""What is switched on in a ring whose aperture is measured, in 4D and in 6D.

An aperture is a property of single particles, and must not depend on random numbers.
"""

import math
from itertools import cycle

import at
import numpy as np

from quarkring.aperture.lattice.orbit import main_cavity
from quarkring.aperture.lattice.rings import cavities, cavities_at
from quarkring.errors import UserError

NEVER_ON = (at.Collective, at.QuantumDiffusion, at.SimpleQuantDiff)
# These have no radiating version in AT. The first two have an integrator with the same field.
SAME_FIELD = {
    "QuadLinearPass": "StrMPoleSymplectic4Pass",
    "BendLinearPass": "BndMPoleSymplectic4Pass",
}
CANNOT_RADIATE = ("BndStrMPoleSymplectic4Pass", "WiggLinearPass", "QuadLinearFPass")
PHASE_PER_STEP = 0.02  # rad, at which that integrator moves a tune by less than 10⁻⁶
NEGLIGIBLE_SLIP = 1e-5  # 1/γ², beside the momentum compaction of a ring


def is_set_to_6d(ring: at.Lattice) -> bool:
    """AT also calls a lattice 6D for a crab cavity, which `disable_6d` leaves on, or for a wake."""
    return bool(ring.is_6d) and any(
        _stays_on(element) and not isinstance(element, at.CrabCavity) for element in ring
    )


def _stays_on(element: at.Element) -> bool:
    """Whether it changes δ in the user's lattice, and may do so for an aperture."""
    allowed = isinstance(element, at.RFCavity) or not isinstance(element, NEVER_ON)
    return bool(element.longt_motion) and allowed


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
    """Switch `ring`, a full turn of `given`, to 6D, and return sentences on what is missing.

    If `given` has a cavity on, it says what else is on. Otherwise cavities, dipoles, quadrupoles
    and wigglers are, as is AT's custom.
    """
    as_given = any(cavity.longt_motion for cavity in cavities(given))
    notes = _switch_on_as_in(ring, given) if as_given else _switch_on_as_usual(ring)
    for index, element in enumerate(ring):
        if element.PassMethod == "BeamLoadingCavityPass":
            ring[index] = _without_beam_loading(element)
        elif isinstance(element, at.RFCavity) and not element.Frequency:  # AT would divide by it
            element.PassMethod = "DriftPass"
    if rf_voltage is not None:
        _set_voltage(ring, rf_voltage)
    if idle := [each.FamName for each in cavities(ring) if each.Voltage and not each.longt_motion]:
        notes.append(f"The cavities {_listed(idle)} are off, as they are in the lattice.")
    if (main := main_cavity(ring)) is None:
        raise UserError(
            "6D tracking needs an RF cavity with a voltage and a frequency, and the lattice has "
            "none: radiation would lose every particle. Add one, give it aperture.rf_voltage, or "
            "set aperture.six_d to false."
        )
    _tune_to_light_speed(ring, main)
    if (slip := 1 - ring.beta**2) > NEGLIGIBLE_SLIP:
        notes.append(
            "AT tracks at the speed of light, so its synchrotron motion lacks the term 1/γ² = "
            f"{slip:.2g} of the slip factor."
        )
    return notes


def _switch_on_as_in(ring: at.Lattice, given: at.Lattice) -> list[str]:
    for element, original in zip(ring, cycle(given)):
        if _stays_on(original):
            element.PassMethod = original.PassMethod.replace("QuantPass", "RadPass")
    ring.enable_6d(all_pass=None)  # changes no element, but marks the lattice as 6D
    return []


def _switch_on_as_usual(ring: at.Lattice) -> list[str]:
    for element in ring:
        if element.PassMethod in SAME_FIELD:
            use_integrator(element)
    kept = [(each, each.PassMethod) for each in ring if each.PassMethod in CANNOT_RADIATE]
    ring.enable_6d(collective_pass=None, diffusion_pass=None, simplequantdiff_pass=None)
    for element, method in kept:
        element.PassMethod = method
    names = _listed([f"{element.FamName} ({method})" for element, method in kept])
    return [f"AT has no radiating pass for {names}, so no energy is lost there."] if kept else []


def _without_beam_loading(cavity: at.RFCavity) -> at.RFCavity:
    settings = cavity.Length, cavity.Voltage, cavity.Frequency, cavity.HarmNumber, cavity.Energy
    return at.RFCavity(cavity.FamName, *settings, TimeLag=cavity.TimeLag)


def _tune_to_light_speed(ring: at.Lattice, main: at.RFCavity) -> None:
    """AT's cavities take every particle to be that fast, so RF that fits a slower one slips."""
    waves = main.Frequency * ring.circumference / at.constants.clight
    if abs(math.remainder(waves / ring.beta, 1)) < abs(math.remainder(waves, 1)):
        for cavity in cavities(ring):
            cavity.Frequency /= ring.beta


def _set_voltage(ring: at.Lattice, voltage: float) -> None:
    """Share it among the running cavities of the lowest frequency, in their proportions."""
    frequencies = (cavity.Frequency for cavity in cavities(ring) if cavity.longt_motion)
    main = cavities_at(ring, min(frequencies, default=0))
    total = sum(abs(cavity.Voltage) for cavity in main)
    for cavity in main:
        cavity.Voltage = voltage * (cavity.Voltage / total if total else 1 / len(main))


def use_integrator(magnet: at.Element) -> None:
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
