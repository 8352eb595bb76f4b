"""A ring's magnets, each of which may be several elements, and the patterns that name them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import at
import numpy as np

from quarkring.errors import UserError

BEND, QUADRUPOLE, SEXTUPOLE = range(3)
SLICE_GAP = 0.0101  # m; nearer than this, like elements are slices of one magnet or wiggler
NAMES_SHOWN = 40
ORDER_BY_CLASS = {at.Quadrupole: 1, at.Sextupole: 2, at.Octupole: 3}


@dataclass
class Magnet:
    slices: list[int]  # indices of its elements
    order: int  # of its main field: 0 for a bend, 1 for a quadrupole, and so on
    start: float  # m
    end: float


def has_field(element: at.Element) -> bool:
    return "PolynomB" in vars(element) and element.PassMethod not in ("IdentityPass", "DriftPass")


def main_order(element: at.Element) -> int | None:
    """None for anything but a magnet that is switched on. A dipole kick alone is a corrector."""
    if not has_field(element):
        return None
    given = vars(element)
    if np.any(given.get("BendingAngle", 0)):
        return BEND
    acting = [order for order in range(1, given.get("MaxOrder", 0) + 1) if strength(element, order)]
    declared = ORDER_BY_CLASS.get(type(element))
    return declared if declared in acting else min(acting, default=None)


def strength(element: at.Element, order: int) -> float:
    """The coefficient of that order in PolynomB, which for a bend is its curvature."""
    if order == BEND:
        return float(np.ravel(element.BendingAngle)[0] / (element.Length or 1))
    return float(element.PolynomB[order]) if order < len(element.PolynomB) else 0.0


def find_magnets(ring: at.Lattice) -> list[Magnet]:
    """In order along the ring. A magnet that the ring's start cuts in two comes first."""
    places = ring.get_s_pos(at.All)
    magnets: list[Magnet] = []
    latest: dict[int, Magnet] = {}  # by order, since a thin lens may sit between two slices
    for index, element in enumerate(ring):
        if (order := main_order(element)) is None:
            continue
        last = latest.get(order)
        if last and _continues(ring[last.slices[-1]], element, order, places[index] - last.end):
            last.slices.append(index)
            last.end = places[index + 1]
        else:
            latest[order] = Magnet([index], order, places[index], places[index + 1])
            magnets.append(latest[order])
    if len(magnets) > 1 and (first := magnets[0]).order == (final := magnets[-1]).order:
        gap = first.start + places[-1] - final.end
        if _continues(ring[final.slices[-1]], ring[first.slices[0]], first.order, gap):
            first.slices += magnets.pop().slices
    return magnets


def _continues(before: at.Element, element: at.Element, order: int, gap: float) -> bool:
    """MAD-X names the thin slices of a magnet `name..1`, `name..2`, with drifts between them."""
    first, second = (re.fullmatch(r"(.+)\.\.(\d+)", each.FamName) for each in (before, element))
    if first and second and first[1] == second[1]:
        return int(second[2]) == int(first[2]) + 1
    alike = order == BEND or strength(before, order) * strength(element, order) > 0
    return alike and gap < SLICE_GAP


def matches(name: str, pattern: str) -> bool:
    return name.lower() == pattern.lower() or fnmatchcase(name.lower(), pattern.lower())


def matching(
    ring: at.Lattice, patterns: Sequence[str], key: str, among: Iterable[int]
) -> list[int]:
    """Those of some elements whose names match a pattern, in any case. Each pattern must match."""
    names = {index: ring[index].FamName for index in among}
    distinct, chosen = list(dict.fromkeys(names.values())), set()
    for pattern in patterns:
        found = {name for name in distinct if matches(name, pattern)}
        if not found:
            more = f" and {len(distinct) - NAMES_SHOWN} more" * (len(distinct) > NAMES_SHOWN)
            raise UserError(
                f"{key}: {pattern!r} matches no suitable element. The families are "
                f"{', '.join(distinct[:NAMES_SHOWN]) or 'none'}{more}."
            )
        chosen |= found
    return [index for index, name in names.items() if name in chosen]


def make_room(element: at.Element, order: int) -> None:
    """Let the element's field have terms up to `order`, without waking any beyond its MaxOrder."""
    given = vars(element)
    acting = given.get("MaxOrder", 0) + 1
    for name in ("PolynomA", "PolynomB"):
        terms = given.get(name, np.zeros(0))[:acting]
        given[name] = np.concatenate([terms, np.zeros(max(acting, order + 1) - len(terms))])
    given["MaxOrder"] = max(acting - 1, order)
