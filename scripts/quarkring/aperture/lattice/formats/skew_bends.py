"""Keep the skew fields of bends under AT's second-order pass, which does not read PolynomA."""

import math

import at
import numpy as np

from quarkring.aperture.lattice.formats.bend_models import DEFAULT, SECOND_ORDER

# Kicks at the two points of Gauss's rule integrate any cubic function of s exactly.
_END = (1 - 1 / math.sqrt(3)) / 2
SHARES = (_END, 1 - 2 * _END, _END)
LARGEST_ROLL = 0.02  # rad; the total bend is told from each slice's own frame


def separate_skew_fields(lattice: at.Lattice) -> None:
    """Cut each such bend in three, with its skew field in thin multipoles between the slices."""
    skew = {bend for bend in lattice.select(at.Dipole) if bend.PolynomA.any()}
    parts = {bend: _with_skew_field(bend) for bend in skew if bend.PassMethod == SECOND_ORDER}
    if parts:
        lattice[:] = [part for element in lattice for part in parts.get(element, [element])]


def _with_skew_field(bend: at.Dipole) -> list[at.Element]:
    if getattr(bend, "R1", np.eye(6))[0, 0] < math.cos(LARGEST_ROLL):
        bend.PassMethod = DEFAULT
        return [bend]
    none = np.zeros_like(bend.PolynomA)
    kick = at.ThinMultipole(f"{bend.FamName}.skew", bend.PolynomA * bend.Length / 2, none)
    slices = []
    for part, share in zip(bend.divide(SHARES), SHARES, strict=True):
        # The first slice enters the misaligned frame, and the last leaves it. AT's private record
        # of the misalignment would give each slice both matrices when a saved ring is loaded.
        kept = {key: value for key, value in vars(part).items() if not key.startswith("_")}
        kept |= {"PolynomA": none.copy(), "NumIntSteps": math.ceil(share * bend.NumIntSteps)}
        slices.append(at.Dipole(kept.pop("FamName"), kept.pop("Length"), **kept))
    return [slices[0], kick, slices[1], kick, slices[2]]
