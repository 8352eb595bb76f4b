"""`with_errors`: one seed of a ring, corrected, and what is left of its errors."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import at
import numpy as np

from quarkring.aperture.lattice.error_seeds.correction import BeamLostError, Correction
from quarkring.aperture.lattice.error_seeds.design import Design, chromaticities
from quarkring.aperture.lattice.error_seeds.draw import (
    HOLDER,
    MONITORS,
    add_errors,
    gaussian,
    girder_offsets,
    prepare_magnets,
)
from quarkring.aperture.lattice.error_seeds.instruments import Instruments
from quarkring.aperture.lattice.error_seeds.response import TUNE_TOLERANCE, deviations
from quarkring.aperture.lattice.error_seeds.spec import ErrorSpec
from quarkring.aperture.lattice.modes import find_modes
from quarkring.aperture.lattice.orbit import (
    APERTURE_ATTRIBUTES,
    APERTURE_INTEGRATORS,
    without_apertures,
)
from quarkring.aperture.lattice.rings import cavities, check_lattice, full_turn
from quarkring.aperture.lattice.six_d import is_set_to_6d, switch_on_6d
from quarkring.errors import UserError, check_count
from quarkring.schema import validated

WORST_TUNE = 0.01  # beyond this, a correction of the tunes has failed


@dataclass(frozen=True)
class ErrorSeed:
    ring: at.Lattice  # as far as the correction got, if it failed
    instruments: Instruments
    residuals: dict[str, float]  # in m and rad, and β-beats as fractions
    fault: str = ""


def with_errors(
    ring: at.Lattice, errors: Mapping[str, Any] | None = None, seed: int = 0
) -> at.Lattice:
    """One full turn of `ring` with random errors, corrected, in 4D or 6D as `ring` is set.

    errors  the keys of `aperture.errors` that differ from the default table
    seed    seed k of the workflow is the same lattice

    The result's `correction` says where the monitors and correctors are, and `monitors`,
    `correctors`, `skew_quadrupoles` and `trim_quadrupoles` hold their indices.
    """
    made = error_seed(ring, errors, seed)
    if made.fault:
        raise UserError(made.fault)
    if is_set_to_6d(ring) and any(cavity.longt_motion for cavity in cavities(ring)):
        own = np.array([not each.FamName.endswith(HOLDER) for each in made.ring])
        switch_on_6d(made.ring[own], ring, None)
        made.ring.enable_6d(all_pass=None)  # changes no element, but marks the lattice as 6D
    return made.ring


def error_seed(given: at.Lattice, errors: Mapping[str, Any] | None, seed: int) -> ErrorSeed:
    """A 4D seed. A correction that fails is a finding, which `fault` describes."""
    check_lattice(given)
    check_count("seed", seed, least=0)
    spec: ErrorSpec = validated(ErrorSpec.model_validate, {} if errors is None else errors)
    whole = full_turn(given)
    prepare_magnets(whole, spec)
    ring = without_apertures(whole)
    design = Design.of(ring, spec)

    girders = girder_offsets(ring, design.magnets, spec, seed)
    add_errors(ring, design.magnets, girders, spec, seed)
    # A monitor is aligned to the beam in the magnet beside it, and so moves with that girder.
    monitors = design.instruments.monitors
    places = ring.get_s_pos(monitors)
    gaps = [np.maximum(each.start - places, places - each.end) for each in design.magnets]
    offsets = gaussian(spec, seed, MONITORS, (len(monitors), 2)) * spec.monitors.offset
    target = design.orbit[monitors][:, [0, 2]] + girders[np.argmin(gaps, axis=0)] + offsets

    correction, residuals, fault = Correction(ring, design, target, spec.correct), {}, ""
    try:
        correction.run()
        residuals = _residuals(correction, design)
        missed = max(abs(residuals["tune_x_error"]), abs(residuals["tune_y_error"]))
        if {"tunes", "optics"} & set(spec.correct) and missed > WORST_TUNE:
            fault = f"a tune stays {missed:.2g} from the design's"
        _follow_orbit_length(ring, correction.orbit, design.orbit)
    except BeamLostError:
        fault = "the ring has no stable closed orbit"
    if fault:
        fault = (
            f"Seed {seed} could not be corrected: {fault}. Lower the errors, or give it more "
            "monitors and correctors."
        )
    _restore_apertures(ring, whole)
    ring.correction = design.instruments.description
    for name in ("monitors", "correctors", "skew_quadrupoles", "trim_quadrupoles"):
        setattr(ring, name, getattr(design.instruments, name))
    return ErrorSeed(ring, design.instruments, residuals, fault)


def _residuals(correction: Correction, design: Design) -> dict[str, float]:
    """Against the design. Each rms is over the entrances of all elements that have a length."""
    ring, everywhere = correction.ring, np.arange(len(correction.ring) + 1)
    if not (modes := find_modes(ring, correction.orbit, everywhere)):
        raise BeamLostError
    long = np.flatnonzero([element.Length for element in ring])

    def rms(values: np.ndarray) -> np.ndarray:
        return np.asarray(np.sqrt(np.mean(values[long] ** 2, axis=0)))

    orbit = ring.find_orbit(everywhere, orbit=correction.orbit)[1]
    kicks = [np.abs(plane.values).max() for plane in correction.steering]
    pairs = {
        "orbit_{}": rms(orbit - design.orbit)[[0, 2]],
        "beta_beat_{}": rms(modes.beta / design.modes.beta - 1),
        "dispersion_{}": rms(modes.dispersion - design.modes.dispersion)[[0, 2]],
        "tune_{}_error": TUNE_TOLERANCE * deviations(design.modes, modes)[:2],
        "chromaticity_{}_error": chromaticities(ring, correction.orbit) - design.chromaticities,
        "strongest_corrector_{}": kicks or (0, 0),
    }
    return {
        name.format(plane): float(value)
        for name, pair in pairs.items()
        for plane, value in zip("xy", pair, strict=True)
    }


def _follow_orbit_length(ring: at.Lattice, orbit: np.ndarray, design_orbit: np.ndarray) -> None:
    """Retune the RF, without which the beam would settle at another energy in 6D."""
    lag = ring.find_orbit(at.End, orbit=orbit)[1][0, 5] - orbit[5]
    design_lag = design_orbit[-1, 5] - design_orbit[0, 5]
    for cavity in cavities(ring):
        cavity.Frequency *= (ring.circumference + design_lag) / (ring.circumference + lag)


def _restore_apertures(ring: at.Lattice, whole: at.Lattice) -> None:
    """A magnet's chamber moves with it."""
    for index, element in enumerate(whole):
        if element.PassMethod in APERTURE_INTEGRATORS:
            ring[index] = element
        else:
            walls = vars(element).keys() & set(APERTURE_ATTRIBUTES)
            vars(ring[index]).update({name: getattr(element, name) for name in walls})
