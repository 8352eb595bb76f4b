"""Families of magnets that are powered together, and lattices with other strengths in them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import at
import numpy as np

from quarkring.aperture.lattice.magnets import (
    ORDER_BY_CLASS,
    find_magnets,
    has_field,
    main_order,
    make_room,
    strength,
)
from quarkring.aperture.lattice.rings import copied

# Files that give each magnet a name of its own show a family only by its strength, which a fit to
# measurements may have moved by this fraction from one magnet to the next.
SINGLE_MAGNETS_ALIKE = 0.01
FAMILIES_ALIKE = 1e-9
NAMES_IN_A_LABEL = 3


@dataclass(frozen=True)
class Family:
    """Its setting is a factor, or if `absolute` the mean of its elements' coefficients."""

    label: str
    names: tuple[str, ...]  # not a set, whose order would change a checkpoint's digest at every run
    order: int  # the index in PolynomB
    mean: float  # of the coefficients at the start
    absolute: bool = False

    @property
    def start(self) -> float:
        return self.mean if self.absolute else 1.0

    def holds(self, element: at.Element) -> bool:
        return element.FamName in self.names and has_field(element)

    def slope(self, element: at.Element) -> float:
        """The change of the element's coefficient per unit of the setting."""
        return 1.0 if self.absolute else acting_strength(element, self.order)


def acting_strength(element: at.Element, order: int) -> float:
    """AT's integrators ignore the terms beyond MaxOrder."""
    return strength(element, order) if order <= max(vars(element).get("MaxOrder", 1), 1) else 0.0


def powered_order(element: at.Element) -> int | None:
    """That of its main field, also if that is zero. None for a bend, or for no magnet."""
    if not has_field(element):
        return None
    order = main_order(element)
    return ORDER_BY_CLASS.get(type(element)) if order is None else order or None


def one_family(ring: at.Lattice, elements: Sequence[int], order: int, label: str = "") -> Family:
    names = list(dict.fromkeys(ring[index].FamName for index in elements))
    if len(names) > NAMES_IN_A_LABEL:
        label = label or f"{names[0]} and {len(names) - 1} like it"
    mean = float(np.mean([acting_strength(ring[index], order) for index in elements]))
    return Family(label or " + ".join(names), tuple(names), order, mean)


def families_among(ring: at.Lattice, elements: Iterable[int], order: int) -> list[Family]:
    """Elements of one name are one family, and so are names of the same strength.

    Names whose strength is zero stay apart, unless each is that of a single magnet.
    """
    by_name: dict[str, list[int]] = {}
    for index in elements:
        by_name.setdefault(ring[index].FamName, []).append(index)
    owner = {index: k for k, magnet in enumerate(find_magnets(ring)) for index in magnet.slices}
    single = {name: len({owner.get(k, -k) for k in own}) == 1 for name, own in by_name.items()}
    mean = {name: one_family(ring, own, order).mean for name, own in by_name.items()}
    names = sorted(by_name, key=mean.__getitem__)
    groups = [list(by_name[name]) for name in names[:1]]
    for before, name in pairwise(names):
        gap, size = mean[name] - mean[before], abs(mean[name])
        if single[before] and single[name]:
            alike = gap <= SINGLE_MAGNETS_ALIKE * size
        else:
            alike = gap < FAMILIES_ALIKE * size
        if not alike:
            groups.append([])
        groups[-1] += by_name[name]
    return [one_family(ring, sorted(group), order) for group in sorted(groups, key=min)]


def with_settings(
    ring: at.Lattice, families: Sequence[Family], settings: Sequence[float]
) -> at.Lattice:
    """A copy of the lattice, which shares the elements that stay as they are."""
    changes: dict[str, list[tuple[Family, float]]] = {}
    for family, setting in zip(families, settings, strict=True):
        for name in family.names if setting != family.start else ():
            changes.setdefault(name, []).append((family, setting - family.start))
    changed = ring.copy()
    for index, element in enumerate(ring):
        if element.FamName in changes and has_field(element):
            twin = copied(element)
            for family, change in changes[element.FamName]:
                value = acting_strength(element, family.order) + change * family.slope(element)
                make_room(twin, family.order)
                twin.PolynomB[family.order] = value
            changed[index] = twin
    return changed
