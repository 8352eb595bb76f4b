"""Where a ring's monitors and correctors are, or where they are put if its file has none.

No element is added or split. A monitor reads at an element's entrance, and a corrector is a coil
in an element.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import at
import numpy as np
import pandas as pd

from quarkring.aperture.lattice.error_seeds.spec import ErrorSpec
from quarkring.aperture.lattice.magnets import QUADRUPOLE, SEXTUPOLE, Magnet, main_order, matching
from quarkring.aperture.lattice.modes import Modes
from quarkring.errors import UserError

# Monitors per betatron wavelength, in the plane of the higher tune.
ENOUGH_MONITORS, PLACED_MONITORS = 2.5, 4
FEWEST_PLACED = 24
NEAR = 0.02  # turns of phase, within which a quadrupole can cancel the gradient of a sextupole
WITH_COILS = ("StrMPole", "ThinMPole", "ExactMultipole")  # how the names of those passes start


@dataclass(frozen=True)
class Instruments:
    """Element indices, ascending."""

    monitors: np.ndarray
    correctors: np.ndarray  # each acts in both planes
    skew_quadrupoles: np.ndarray
    trim_quadrupoles: np.ndarray  # quadrupoles that are off, and sextupoles far from any
    quadrupoles: list[Magnet]  # each has a supply of its own
    description: str

    def table(self, ring: at.Lattice) -> pd.DataFrame:
        kinds = {"monitor": self.monitors, "corrector": self.correctors}
        kinds |= {
            "skew quadrupole": self.skew_quadrupoles,
            "trim quadrupole": self.trim_quadrupoles,
        }
        places = ring.get_s_pos(at.All)
        rows = [(kind, k, ring[k].FamName, places[k]) for kind, own in kinds.items() for k in own]
        return pd.DataFrame(rows, columns=["instrument", "index", "element", "s"])


def place_instruments(
    ring: at.Lattice, magnets: Sequence[Magnet], ideal: Modes, spec: ErrorSpec
) -> Instruments:
    """`ideal` has the modes at every element."""
    places, key = ring.get_s_pos(at.All), "aperture.errors"
    upright = [each for each in magnets if all(_has_coils(ring[k]) for k in each.slices)]
    quadrupoles = [each for each in upright if each.order == QUADRUPOLE]
    in_quadrupoles = [_middle(each) for each in quadrupoles]
    in_sextupoles = [_middle(each) for each in upright if each.order == SEXTUPOLE]
    coils = [k for k, element in enumerate(ring) if _has_coils(element)]
    spare = [k for k in coils if isinstance(ring[k], at.Quadrupole) and not main_order(ring[k])]
    steering = [k for k, element in enumerate(ring) if element.PassMethod == "CorrectorPass"]

    turns = np.unwrap(np.angle(ideal.basis[:, [0, 2], [0, 2]]), axis=0) / math.tau
    tune = (turns[-1] - turns[0]).max()
    own = [k for k, element in enumerate(ring) if isinstance(element, at.Monitor)]
    if spec.monitors.at:
        monitors = matching(ring, spec.monitors.at, f"{key}.monitors.at", range(len(ring)))
        where = "at the elements that were named"
    elif len(own) >= ENOUGH_MONITORS * tune:
        monitors, where = own, "the lattice's own"
    else:
        entrances = np.array([each.slices[0] for each in magnets if each.order], int)
        count = max(FEWEST_PLACED, round(PLACED_MONITORS * tune))
        spread = (_spread(entrances, turns[:, k], ideal.beta[:, k], count) for k in (0, 1))
        monitors = own + [index for plane in spread for index in plane]
        where = f"put at the entrances of magnets, since the lattice has {len(own) or 'none'}"

    if not monitors:
        raise UserError(
            "The lattice has no monitors, and no quadrupoles or sextupoles beside which to put "
            f"them; name some elements in {key}.monitors.at."
        )

    def hosts(name: str, possible: list[int], best: list[int], others: list[int]) -> np.ndarray:
        """The nearest to each monitor. `others` count as an eighth of a wavelength further."""
        if patterns := getattr(spec, name):
            return np.array(matching(ring, patterns, f"{key}.{name}", sorted(possible)))
        if not (best or others):
            return np.empty(0, int)
        candidates = np.array(best + others)
        distance = np.abs(places[monitors][:, None] - places[candidates])
        distance[:, len(best) :] += places[-1] / tune / 8
        return np.asarray(np.unique(candidates[distance.argmin(axis=1)]))

    def held(indices: np.ndarray) -> str:
        counts = Counter(type(ring[k]).__name__.lower() for k in indices)
        return ", ".join(f"{count} in {name}s" for name, count in counts.most_common()) or "none"

    correctors = hosts("correctors", coils + steering, steering + in_sextupoles, in_quadrupoles)
    if not len(correctors):
        raise UserError(
            "The lattice has no correctors, and no quadrupoles or sextupoles to hold them; add "
            "some Corrector elements."
        )
    skews = hosts("skew_quadrupoles", coils, spare + in_sextupoles, in_quadrupoles)
    own_supply = [k for each in quadrupoles for k in each.slices]
    if spec.trim_quadrupoles:
        trims = matching(ring, spec.trim_quadrupoles, f"{key}.trim_quadrupoles", coils)
    else:
        apart = np.abs(turns[in_sextupoles][:, None] - turns[own_supply + spare]).max(axis=2)
        trims = spare + np.compress(apart.min(axis=1, initial=1) > NEAR, in_sextupoles).tolist()
    trim_quadrupoles = np.setdiff1d(trims, own_supply).astype(int)
    description = (
        f"The {len(set(monitors))} monitors are {where}. Correctors: {held(correctors)}. Skew "
        f"quadrupoles: {held(skews)}. Each of the {len(quadrupoles)} quadrupoles has a supply of "
        f"its own. Further trim quadrupoles: {held(trim_quadrupoles)}."
    )
    return Instruments(
        np.unique(monitors), correctors, skews, trim_quadrupoles, quadrupoles, description
    )


def _has_coils(element: at.Element) -> bool:
    """Whether its pass heeds a kick and a skew gradient, and it is not rolled by design."""
    upright = vars(element).get("R1", np.eye(1))[0, 0] > 0.999
    return bool(element.PassMethod.startswith(WITH_COILS) and upright)


def _middle(magnet: Magnet) -> int:
    return magnet.slices[len(magnet.slices) // 2]


def _spread(candidates: np.ndarray, phase: np.ndarray, beta: np.ndarray, count: int) -> list[int]:
    """The candidate of the largest β in each of so many equal stretches of phase."""
    stretch = (count * (phase[candidates] - phase[0]) / (phase[-1] - phase[0])).astype(int)
    return [int(max(candidates[stretch == k], key=beta.__getitem__)) for k in np.unique(stretch)]
