"""The knobs that a user names, found in the lattice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import at
import numpy as np

from quarkring.aperture.lattice.magnets import BEND, has_field, main_order, matches, matching
from quarkring.aperture.lattice.six_d import SAME_FIELD
from quarkring.aperture.optimisation.families import (
    Family,
    acting_strength,
    families_among,
    one_family,
    powered_order,
)
from quarkring.aperture.optimisation.spec import FIELDS, MOST_KNOBS, TUNES, KnobSpec
from quarkring.errors import UserError

KEY = "aperture.knobs"
ORDERS = {field: order for order, field in FIELDS.items()}
FARTHEST_TUNE = 2.0  # from the ring's; a bound beyond it is a typing error


@dataclass(frozen=True)
class Knob:
    column: str  # in the history
    bounds: tuple[float, float]
    start: float
    family: Family | None = None  # None for a tune


def find_knobs(
    ring: at.Lattice, specs: Mapping[str, KnobSpec], tunes: np.ndarray, refitted: Sequence[Family]
) -> list[Knob]:
    """A pattern leaves out the families that the user has named as `refitted`."""
    if not specs:
        raise UserError(f'{KEY} is empty; name what may change, as in {{"S3*": [0.5, 1.5]}}.')
    knobs: list[Knob] = []
    taken: dict[tuple[str, int], str] = {}
    for pattern, spec in specs.items():
        if pattern in TUNES:
            knobs.append(_tune(pattern, spec.bounds, float(tunes[TUNES.index(pattern)])))
            continue
        for family in _families(ring, pattern, spec, refitted):
            for name in family.names:
                if (other := taken.setdefault((name, family.order), pattern)) != pattern:
                    raise UserError(
                        f"{KEY}: both {other!r} and {pattern!r} match {name}; narrow one of them."
                    )
            kind = "strength" if family.absolute else "factor"
            column = f"{spec.field} {kind}" if spec.field else kind
            knobs.append(Knob(f"{column}:{family.label}", spec.bounds, family.start, family))
    if len(knobs) > MOST_KNOBS:
        raise UserError(
            f"{KEY} gives {len(knobs)} knobs, and {MOST_KNOBS} is the most. Narrow the patterns, "
            "or make one knob of a pattern with {factor: [0.5, 1.5], together: true}."
        )
    return knobs


def _tune(name: str, bounds: tuple[float, float], tune: float) -> Knob:
    """Bounds within 0 and 1 are those of the fractional part."""
    low, high = np.add(bounds, np.floor(tune) if bounds[1] <= 1 else 0).tolist()
    if max(tune - low, high - tune) > FARTHEST_TUNE:
        raise UserError(
            f"{KEY}.{name} is from {bounds[0]:g} to {bounds[1]:g}, and the ring's is {tune:.4f}. "
            f"Give tunes within {FARTHEST_TUNE:g} of that, or fractional tunes from 0 to 1."
        )
    return Knob(name, (low, high), tune)


def _families(
    ring: at.Lattice, pattern: str, spec: KnobSpec, refitted: Sequence[Family]
) -> list[Family]:
    if spec.field:
        order = ORDERS[spec.field]
        orders = {k: order for k, each in enumerate(ring) if _can_hold(each, order)}
    else:
        orders = {k: main for k, each in enumerate(ring) if (main := powered_order(each))}
        _check_main_field(ring, pattern, spec, {ring[k].FamName for k in orders})
    found = matching(ring, [pattern], KEY, orders)
    reserved = {(name, family.order) for family in refitted for name in family.names}
    if not (found := [k for k in found if (ring[k].FamName, orders[k]) not in reserved]):
        raise UserError(
            f"{KEY}: {pattern!r} matches only families that keep the tunes or the chromaticities; "
            "a family cannot be both."
        )
    if spec.factor:
        powered = {ring[k].FamName for k in found if acting_strength(ring[k], orders[k])}
        if not (found := [k for k in found if ring[k].FamName in powered]):
            raise UserError(
                f"{KEY}: the magnets of {pattern!r} are at zero, which no factor changes; give "
                "bounds on their strength, as in {strength: [-10, 10]}."
            )
    families = []
    for order in dict.fromkeys(orders[k] for k in found):
        own = [k for k in found if orders[k] == order]
        families += (
            [one_family(ring, own, order)] if spec.together else families_among(ring, own, order)
        )
    if len({family.order for family in families}) > 1 and (spec.together or spec.strength):
        raise UserError(
            f"{KEY}: {pattern!r} matches magnets of several kinds, which cannot share a knob or "
            "the bounds of a strength; narrow it, or give its field."
        )
    if len(families) == 1:
        families = [replace(families[0], label=pattern)]
    return [replace(family, absolute=spec.strength is not None) for family in families]


def _check_main_field(ring: at.Lattice, pattern: str, spec: KnobSpec, known: set[str]) -> None:
    """`known` names have a main field that can be a knob. A general multipole at zero has none."""
    found = [each for each in ring if has_field(each) and matches(each.FamName, pattern)]
    unknown = [each for each in found if each.FamName not in known]
    if len(unknown) < len(found):  # the others serve, and no factor would change these
        unknown = [each for each in unknown if spec.strength and main_order(each) != BEND]
    if unknown:
        raise UserError(
            f"{KEY}: {pattern!r} matches {unknown[0].FamName}, which is a bend or a multipole at "
            "zero. Say which field is to change, as in {strength: [-10, 10], field: octupole}, or "
            "narrow the pattern."
        )


def _can_hold(element: at.Element, order: int) -> bool:
    """AT's linear passes heed no field but the gradient."""
    return has_field(element) and (order == 1 or element.PassMethod not in SAME_FIELD)
