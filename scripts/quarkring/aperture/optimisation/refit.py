"""From the values of the knobs to a lattice whose tunes and chromaticities are the wanted ones."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import at
import numpy as np

from quarkring.aperture.lattice.error_seeds.design import chromaticities
from quarkring.aperture.lattice.error_seeds.response import (
    NORMAL,
    TUNE_TOLERANCE,
    chromatic_response,
    gradient_response,
)
from quarkring.aperture.lattice.magnets import QUADRUPOLE, SEXTUPOLE, matching
from quarkring.aperture.lattice.modes import Modes, find_modes
from quarkring.aperture.lattice.orbit import closed_orbit, search_orbit, without_apertures
from quarkring.aperture.lattice.rings import full_turn
from quarkring.aperture.optimisation.families import (
    Family,
    families_among,
    one_family,
    powered_order,
    with_settings,
)
from quarkring.aperture.optimisation.knobs import find_knobs
from quarkring.aperture.optimisation.spec import TUNES, KnobSpec, OptimiseSpec
from quarkring.errors import UserError

MOST_STEPS = 15
LEAST_EFFECT = 0.01  # on the tunes or chromaticities, of doubling a pair in its weakest way
STRONGEST = 60  # families among which the best pair is sought
STOP_BAND = 0.02  # in tune; a ring with errors cannot work nearer than this to one
BACKWARDS = 0.5  # rad; an element of negative length may take the phase back by up to this


@dataclass(frozen=True)
class Quantity:
    """Two numbers that a pair of families keeps."""

    name: str
    key: str  # of the setting that names the pair
    order: int
    magnets: str
    tolerance: float
    one_step: float  # from nearer than this, one step reaches the tolerance and needs no check


TUNE_PAIR = Quantity("tunes", "tune_families", QUADRUPOLE, "quadrupole", 2e-5, 0.0)
CHROMATIC_PAIR = Quantity("chromaticities", "chromatic", SEXTUPOLE, "sextupole", 5e-3, 0.1)


class Refit:
    """`families` are those of the knobs, then the `pairs` that keep tunes and chromaticities."""

    def __init__(self, ring: at.Lattice, knobs: Mapping[str, KnobSpec], spec: OptimiseSpec) -> None:
        self._ring = ring = without_apertures(full_turn(ring))
        orbit = closed_orbit(ring)
        if not (modes := find_modes(ring, orbit, np.arange(len(ring) + 1))):
            raise UserError("The lattice is unstable as it is given; check its quadrupoles.")
        self.tunes, self.chromaticities = _tunes(modes), chromaticities(ring, orbit)
        given = {each: getattr(spec, each.key) for each in (TUNE_PAIR, CHROMATIC_PAIR)}
        named = {each: _named(ring, each, given[each] or []) for each in given}
        self.knobs = find_knobs(ring, knobs, self.tunes, [f for own in named.values() for f in own])
        self.families = [knob.family for knob in self.knobs if knob.family]
        moves_tunes = any(not knob.family or knob.family.order == QUADRUPOLE for knob in self.knobs)

        self.pairs: dict[Quantity, list[Family]] = {}
        self.chosen: list[Quantity] = []  # for which the user named no families
        for quantity, patterns in given.items():
            pair = self._best_pair(modes, quantity) if patterns is None else named[quantity]
            if pair and _effect(self._response(modes, pair, quantity.order)) > LEAST_EFFECT:
                self.pairs[quantity] = pair
                self.chosen += [quantity] * (patterns is None)
            elif patterns or (patterns is None and (moves_tunes or quantity == CHROMATIC_PAIR)):
                raise _no_pair(quantity, patterns)
        if TUNE_PAIR not in self.pairs and any(not knob.family for knob in self.knobs):
            raise UserError("A tune is a knob, so aperture.optimise.tune_families cannot be [].")
        self.families += [family for pair in self.pairs.values() for family in pair]
        self._start = np.array([family.start for family in self.families])
        self._responses = {q: self._response(modes, self.families, q.order) for q in self.pairs}

    @property
    def description(self) -> str:
        sentences = []
        for quantity in (CHROMATIC_PAIR, TUNE_PAIR):
            if pair := self.pairs.get(quantity):
                why = ", the most effective that are not knobs" * (quantity in self.chosen)
                names = f"“{pair[0].label}” and “{pair[1].label}”"
                sentences.append(
                    f"The {quantity.name} are refitted with the families {names}{why}."
                )
            else:
                sentences.append(f"The {quantity.name} are not refitted.")
        return " ".join(sentences)

    def settings(self, values: Sequence[float]) -> list[float]:
        """Of all the families, by Newton's method. It is a `UserError` if there is no such ring."""
        point = list(zip(self.knobs, values, strict=True))
        wanted = {TUNE_PAIR: self.tunes.copy(), CHROMATIC_PAIR: self.chromaticities}
        settings, own = self._start.copy(), [value for knob, value in point if knob.family]
        settings[: len(own)] = own
        for knob, value in point:
            if not knob.family:
                wanted[TUNE_PAIR][TUNES.index(knob.column)] = value
        if moved := not np.array_equal(wanted[TUNE_PAIR], self.tunes):
            _check_working_point(*wanted[TUNE_PAIR])
        for quantity, response in self._responses.items():  # a first guess, from the start's optics
            shift = wanted[quantity] - self.tunes if quantity == TUNE_PAIR else 0
            miss = response @ (settings - self._start) - shift
            if np.abs(miss).max() > quantity.tolerance / 10:
                settings[self._places(quantity)] -= self._step(quantity, response, miss)

        # A step towards other tunes may overshoot into a stop band, and is then halved.
        stable, quantity = self._start if moved else None, TUNE_PAIR
        for _ in range(MOST_STEPS):
            ring = with_settings(self._ring, self.families, settings.tolist())
            orbit = search_orbit(ring)
            if orbit is None or not (modes := find_modes(ring, orbit, np.arange(len(ring) + 1))):
                if stable is None:
                    raise UserError("The ring has no stable closed orbit.")
                settings[len(own) :] = (settings + stable)[len(own) :] / 2
                continue
            stable = settings.copy()
            for quantity in self.pairs:
                found = _tunes(modes) if quantity == TUNE_PAIR else chromaticities(ring, orbit)
                if not np.abs(miss := found - wanted[quantity]).max() < quantity.tolerance:
                    response = self._response(modes, self.families, quantity.order)
                    settings[self._places(quantity)] -= self._step(quantity, response, miss)
                    if not np.abs(miss).max() < quantity.one_step:
                        break
            else:
                return settings.tolist()
            if not np.isfinite(settings).all():
                break
        raise UserError(f"The {quantity.name} could not be refitted.")

    def _places(self, quantity: Quantity) -> list[int]:
        return [self.families.index(family) for family in self.pairs[quantity]]

    def _step(self, quantity: Quantity, response: np.ndarray, miss: np.ndarray) -> np.ndarray:
        return np.asarray(np.linalg.pinv(response[:, self._places(quantity)]) @ miss)

    def _response(self, modes: Modes, families: Sequence[Family], order: int) -> np.ndarray:
        """[plane, family]: how the tunes follow gradients, or the chromaticities sextupoles."""
        ring = self._ring
        column = {name: k for k, f in enumerate(families) if f.order == order for name in f.names}
        elements = [
            index
            for index, each in enumerate(ring)
            if each.FamName in column and families[column[each.FamName]].holds(each)
        ]
        chosen = [ring[index] for index in elements]
        lengths, indices = np.array([each.Length for each in chosen]), np.array(elements, int)
        if order == SEXTUPOLE:
            effects = chromatic_response(modes)[indices]
        else:
            nowhere = np.empty(0, int)
            effects = TUNE_TOLERANCE * gradient_response(modes, nowhere, indices, lengths, NORMAL).T
        response = np.zeros((2, len(families)))
        for element, effect in zip(chosen, effects, strict=True):
            k = column[element.FamName]
            response[:, k] += effect * families[k].slope(element) * (element.Length or 1)
        return response

    def _best_pair(self, modes: Modes, quantity: Quantity) -> list[Family]:
        """The two that need the least relative change, whichever way the numbers have to move."""
        taken = {
            n for family in self.families if family.order == quantity.order for n in family.names
        }
        free = [k for k in _magnets(self._ring, quantity) if self._ring[k].FamName not in taken]
        families = families_among(self._ring, free, quantity.order)
        response = self._response(modes, families, quantity.order)
        strongest = sorted(np.argsort(-np.hypot(*response), kind="stable")[:STRONGEST])
        pairs = map(list, combinations(strongest, 2))
        best = max(pairs, key=lambda pair: round(_effect(response[:, pair]), 6), default=[])
        return [families[k] for k in best]


def _magnets(ring: at.Lattice, quantity: Quantity) -> list[int]:
    return [k for k, element in enumerate(ring) if powered_order(element) == quantity.order]


def _named(ring: at.Lattice, quantity: Quantity, patterns: Sequence[str]) -> list[Family]:
    key, among = f"aperture.optimise.{quantity.key}", _magnets(ring, quantity)
    pair = [one_family(ring, matching(ring, [p], key, among), quantity.order, p) for p in patterns]
    if pair and (both := set(pair[0].names) & set(pair[1].names)):
        raise UserError(f"{key}: both patterns match {min(both)}; narrow one of them.")
    return pair


def _effect(response: np.ndarray) -> float:
    return float(np.linalg.svd(response, compute_uv=False)[-1])


def _no_pair(quantity: Quantity, patterns: Sequence[str] | None) -> UserError:
    key = f"aperture.optimise.{quantity.key}"
    if patterns:
        return UserError(
            f"{key}: {' and '.join(patterns)} cannot set the two {quantity.name} independently. "
            "Name other families, or leave the key out to have them chosen."
        )
    return UserError(
        f"No two {quantity.magnets} families that are not knobs can keep the {quantity.name}. Name "
        f"two in {key}, which the knobs' patterns then leave out, or set it to [] to let the "
        f"{quantity.name} change."
    )


def _check_working_point(x: float, y: float) -> None:
    """A ring without errors may be stable on these resonances, and would be returned there."""
    distances = np.abs([math.remainder(x, 0.5), math.remainder(y, 0.5), math.remainder(x + y, 1)])
    if distances.min() < STOP_BAND - 1e-9:
        raise UserError(
            f"The tunes are within {STOP_BAND} of an integer, half-integer or sum resonance."
        )


def _tunes(modes: Modes) -> np.ndarray:
    """The two tunes, with their integer parts."""
    advances = np.diff(np.angle(modes.basis[:, [0, 2], [0, 2]]), axis=0)
    return np.asarray(((advances + BACKWARDS) % math.tau - BACKWARDS).sum(axis=0) / math.tau)
