"""Drawing a seed's errors, and putting them into the magnets."""

from collections.abc import Sequence
from typing import Any

import at
import numpy as np
from scipy.special import ndtr, ndtri

from quarkring.aperture.lattice.error_seeds.spec import HIGHEST_MULTIPOLE, KINDS, ErrorSpec
from quarkring.aperture.lattice.magnets import Magnet, find_magnets, make_room, matching, strength
from quarkring.aperture.lattice.six_d import SAME_FIELD, use_integrator

LONGEST_GIRDER, WIDEST_GAP = 6.0, 1.0  # m, where the lattice marks no girders
# Each has a stream of its own, so that changing one kind of error leaves the others as they were.
GIRDERS, MAGNETS, MULTIPOLES, MONITORS = range(4)
SECOND_ORDER_BEND = "BndMPoleSymplectic4E2Pass"
HOLDER = "_multipole_errors"  # ends the name of the thin multipoles beside such a bend
# What `transform_elem` records. AT makes the matrices from it again when it loads a saved ring.
AT_TRANSFORM = ("_dx", "_dy", "_dz", "_pitch", "_yaw", "_tilt", "_tilt_frame", "_referencepoint")


def gaussian(spec: ErrorSpec, seed: int, stream: int, shape: tuple[int, ...]) -> np.ndarray:
    """Standard normal numbers, cut and scaled as the spec says."""
    tail = ndtr(-spec.cut)
    uniform = np.random.default_rng([seed, stream]).uniform(tail, 1 - tail, shape)
    return np.asarray(spec.scale * ndtri(uniform))


def girder_offsets(
    ring: at.Lattice, magnets: Sequence[Magnet], spec: ErrorSpec, seed: int
) -> np.ndarray:
    """[magnet, plane]. A magnet outside the marked girders stands on one of its own."""
    if spec.girders.markers:
        key, everything = "aperture.errors.girders.markers", range(len(ring))
        starts, ends = (matching(ring, [name], key, everything) for name in spec.girders.markers)
        firsts = [magnet.slices[0] for magnet in magnets]
        if starts == ends:
            starts, ends = starts[::2], ends[1::2]
        begun, ended = np.searchsorted(starts, firsts, "right"), np.searchsorted(ends, firsts)
        inside = np.append(-1, starts)[begun] > np.append(-1, ends)[ended]
        if starts[-1] > max(ends, default=-1) and min(ends, default=starts[0]) < starts[0]:
            across = ended == 0  # on the girder that the ring's start cuts in two
            inside, begun = inside | across, np.where(across, len(starts), begun)
        girder = np.where(inside, begun, len(starts) + 1 + np.arange(len(magnets)))
    else:
        girder = np.searchsorted(
            _girder_breaks(magnets, 0, len(magnets)), range(len(magnets)), "right"
        )
    drawn = gaussian(spec, seed, GIRDERS, (girder.max(initial=0) + 1, 2))
    return np.asarray(drawn[girder] * spec.girders.offset)


def _girder_breaks(magnets: Sequence[Magnet], first: int, last: int) -> list[int]:
    """The magnets that start a new girder: a row of them is divided at its widest gap."""
    if last - first < 2:
        return []
    gaps = np.array([magnets[k].start - magnets[k - 1].end for k in range(first + 1, last)])
    if gaps.max() < WIDEST_GAP and magnets[last - 1].end - magnets[first].start < LONGEST_GIRDER:
        return []
    widest = np.flatnonzero(gaps > gaps.max() - 1e-6)
    cut = first + 1 + int(widest[len(widest) // 2])
    return [*_girder_breaks(magnets, first, cut), cut, *_girder_breaks(magnets, cut, last)]


def prepare_magnets(ring: at.Lattice, spec: ErrorSpec) -> None:
    """Make every magnet able to take its errors, in place.

    AT's linear passes heed neither kicks nor skew fields, and become integrators. Its E2 bends
    cannot hold multipole errors, so a thin multipole is put at both ends of each that has any.
    """
    for element in ring:
        if element.PassMethod in SAME_FIELD:
            use_integrator(element)
    magnets = find_magnets(ring)
    holding = [
        index
        for magnet, sizes in zip(magnets, _sizes(ring, magnets, spec), strict=True)
        for index in magnet.slices
        if ring[index].PassMethod == SECOND_ORDER_BEND
        and (sizes.get("systematic") or sizes.get("random"))
    ]
    for index in sorted(holding, reverse=True):
        name = ring[index].FamName + HOLDER
        for place in (index + 1, index):
            ring.insert(place, at.ThinMultipole(name, [0], [0]))


def add_errors(
    ring: at.Lattice, magnets: Sequence[Magnet], girders: np.ndarray, spec: ErrorSpec, seed: int
) -> None:
    """Change the magnets in place. `girders` has the offset of each one's girder."""
    drawn = gaussian(spec, seed, MAGNETS, (len(magnets), 4))
    random = gaussian(spec, seed, MULTIPOLES, (len(magnets), 2, HIGHEST_MULTIPOLE))
    for number, (magnet, sizes) in enumerate(
        zip(magnets, _sizes(ring, magnets, spec), strict=True)
    ):
        dx, dy = girders[number] + drawn[number, :2] * sizes["offset"]
        roll, field = drawn[number, 2:] * (sizes["roll"], sizes["field"])
        relative = _multipoles(sizes, magnet.order, random[number])
        for index in magnet.slices:
            element = ring[index]
            main = strength(element, magnet.order)
            _scale_field(element, field, 0.0 if magnet.order else main)
            hosts = [element] if relative.size else []
            if hosts and element.PassMethod == SECOND_ORDER_BEND:
                hosts, main = [ring[index - 1], ring[index + 1]], main * element.Length / 2
            for host in hosts:
                make_room(host, relative.shape[1] - 1)
                host.PolynomB[: relative.shape[1]] += main * relative[0]
                host.PolynomA[: relative.shape[1]] += main * relative[1]
            for moved in {element, *hosts}:
                _misalign(moved, dx, dy, roll)


def _sizes(ring: at.Lattice, magnets: Sequence[Magnet], spec: ErrorSpec) -> list[dict[str, Any]]:
    """Each magnet's row of the table."""
    kinds = [spec.of_kind(kind) for kind in KINDS]
    rows = [kinds[min(magnet.order, len(kinds) - 1)] for magnet in magnets]
    owner = {index: number for number, magnet in enumerate(magnets) for index in magnet.slices}
    for pattern, own in spec.families.items():
        given = own.model_dump(exclude_none=True)
        for index in matching(ring, [pattern], "aperture.errors.families", owner):
            rows[owner[index]] = rows[owner[index]] | given
    return rows


def _multipoles(sizes: dict[str, Any], main: int, random: np.ndarray) -> np.ndarray:
    """[normal or skew, order]: the errors of the coefficients, over the main coefficient."""
    terms = np.zeros_like(random)
    for table, factors in (("systematic", np.ones_like(random)), ("random", random)):
        for name, size in sizes.get(table, {}).items():
            place = int(name[0] in "aA"), int(name[1:]) - 1
            terms[place] += size * factors[place] * sizes["radius"] ** (main - place[1])
    return terms[:, : np.flatnonzero(terms.any(axis=0)).max(initial=-1) + 1]


def _scale_field(element: at.Element, error: float, curvature: float) -> None:
    make_room(element, 1)
    element.PolynomA[1:] *= 1 + error
    element.PolynomB[1:] *= 1 + error
    element.PolynomB[0] += error * curvature


def _misalign(element: at.Element, dx: float, dy: float, roll: float) -> None:
    """On top of whatever shift and rotation it has, which `transform_elem` would discard."""
    if not (dx or dy or roll):
        return
    angle = float(np.ravel(getattr(element, "BendingAngle", 0.0))[0]) if element.Length else 0.0
    moved = at.Element("moved", Length=element.Length, BendingAngle=angle)
    at.transform_elem(moved, dx=dx, dy=dy, tilt=roll)
    given = vars(element)
    for name in AT_TRANSFORM:
        given.pop(name, None)
    t1, t2 = given.get("T1", np.zeros(6)), given.get("T2", np.zeros(6))
    r1, r2 = given.get("R1", np.eye(6)), given.get("R2", np.eye(6))
    element.update(
        T1=moved.T1 + np.linalg.solve(moved.R1, t1),
        R1=r1 @ moved.R1,
        R2=moved.R2 @ r2,
        T2=moved.R2 @ t2 + moved.T2,
    )
