"""AT's elements from the quantities that every format shares, in MAD's conventions.

A field maps each order n (1 for a quadrupole) to its integrated strength KnL + i KnSL.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import at
import numpy as np

from quarkring.errors import UserError

Field = Mapping[int, complex]
HIGHEST_ORDER = 50
THIN_BENDS = "Thin bends do not radiate, so this ring has no damping from them in 6D."
_CLASSES = {1: at.Quadrupole, 2: at.Sextupole}


class Edge(NamedTuple):
    angle: float = 0.0
    fringe_integral: float = 0.0
    gap: float = 0.0  # the full one
    curvature: float = 0.0  # of the pole face


def field_of(normal: Iterable[float] = (), skew: Iterable[float] = ()) -> dict[int, complex]:
    return add_fields(dict(enumerate(normal)), {n: 1j * value for n, value in enumerate(skew)})


def add_fields(*fields: Field) -> dict[int, complex]:
    total: dict[int, complex] = {}
    for part in fields:
        for order, strength in part.items():
            if strength:
                total[order] = total.get(order, 0j) + strength
    return total


def checked_order(where: str, order: float) -> int:
    if order not in range(HIGHEST_ORDER + 1):
        raise UserError(
            f"{where}: the order of a multipole must be a whole number, from a dipole's to "
            f"{HIGHEST_ORDER} above it."
        )
    return int(order)


def _polynomials(field: Field, length: float, least_order: int) -> tuple[np.ndarray, np.ndarray]:
    """AT's PolynomA and PolynomB, which are per metre unless the magnet is thin."""
    field = add_fields(field)
    series = np.zeros(max([least_order, *field]) + 1, complex)
    for order, strength in field.items():
        series[order] = strength / math.factorial(order) / (length or 1.0)
    return series.imag.copy(), series.real.copy()


def drift(name: str, length: float) -> at.Element:
    return at.Drift(name, length) if length else at.Marker(name)


def monitor(name: str, length: float) -> list[at.Element]:
    """AT's monitor has no length, so a long one reads at its middle."""
    if not length:
        return [at.Monitor(name)]
    return [at.Drift(name, length / 2), at.Monitor(name), at.Drift(name, length / 2)]


def magnet(name: str, length: float, field: Field, main_order: int = 0) -> at.Element:
    """A straight magnet. Its main order sets its class, by which AT finds it and has it radiate."""
    skew, normal = _polynomials(field, length, main_order)
    if not length:
        return at.ThinMultipole(name, skew, normal, MaxOrder=len(normal) - 1)
    if main_order in _CLASSES:
        return _CLASSES[main_order](
            name, length, PolynomA=skew, PolynomB=normal, MaxOrder=len(normal) - 1
        )
    straight = at.Octupole if main_order == 3 else at.Multipole
    return straight(name, length, skew, normal, MaxOrder=len(normal) - 1)


def bend(
    name: str,
    length: float,
    angle: float,
    field: Field,
    edges: Sequence[Edge],
    edge_field: float | None = None,
) -> list[at.Element]:
    """A sector bend, whose `field` is what it has beyond the dipole that follows the reference.

    `edge_field` is the curvature that its edges focus with, if that is not the reference's.
    """
    if not length:
        return [*thin_bend(name, angle), magnet(name, 0, field)]
    curvature = angle / length
    edge_field = curvature if edge_field is None else edge_field
    faces = [_pole_face(name, edge_field, edge) for edge in edges]
    if not angle:
        first, last = ([dipole_edge(name, edge_field, edge)] * bool(edge_field) for edge in edges)
        body = magnet(name, length, field, 1)
        return [*first, *faces[0], body, *faces[1], *last]
    # AT's edges focus with the reference's curvature, so another field changes their angles.
    entrance, exit_ = (math.atan(math.tan(edge.angle) * edge_field / curvature) for edge in edges)
    skew, normal = _polynomials(field, length, 1)
    body = at.Dipole(
        name,
        length,
        angle,
        EntranceAngle=entrance,
        ExitAngle=exit_,
        PolynomA=skew,
        PolynomB=normal,
        MaxOrder=len(normal) - 1,
    )
    if gap := max(edge.gap for edge in edges):
        body.FullGap = gap
        body.FringeInt1, body.FringeInt2 = (edge.fringe_integral * edge.gap / gap for edge in edges)
    return [*faces[0], body, *faces[1]]


def _pole_face(name: str, curvature: float, edge: Edge) -> list[at.Element]:
    """A curved pole face acts as a thin sextupole."""
    strength = -curvature * edge.curvature / math.cos(edge.angle) ** 3
    return [magnet(f"{name}.face", 0, {2: strength})] if strength else []


def dipole_edge(name: str, curvature: float, edge: Edge) -> at.Element:
    """The linear focusing of a bend's end, as an element of its own."""
    softening = curvature * edge.gap * edge.fringe_integral
    softening *= (1 + math.sin(edge.angle) ** 2) / math.cos(edge.angle)
    matrix = np.eye(6)
    matrix[1, 0] = curvature * math.tan(edge.angle)
    matrix[3, 2] = -curvature * math.tan(edge.angle - softening)
    return at.M66(name, np.asfortranarray(matrix))


def thin_bend(name: str, angle: complex, focusing: complex = 0j) -> list[at.Element]:
    """A kink in the reference orbit. The real parts are horizontal, and the imaginary vertical.

    `focusing` is the weak focusing, angle² / length, of the bend that it stands for.
    """
    if not angle:
        return []
    matrix = np.eye(6)
    matrix[1, 4] = matrix[5, 0] = angle.real
    matrix[3, 4] = matrix[5, 2] = angle.imag
    matrix[1, 0], matrix[3, 2] = -focusing.real, -focusing.imag
    return [at.M66(name, np.asfortranarray(matrix), BendingAngle=angle.real)]


def corrector(name: str, length: float, kick: complex, roll: float = 0.0) -> at.Element:
    """`kick` is the horizontal angle plus i times the vertical one."""
    kick *= complex(math.cos(roll), math.sin(roll))
    return at.Corrector(name, length, [kick.real, kick.imag])


def solenoid(name: str, length: float, strength: float) -> at.Element:
    """`strength` is B / Bρ."""
    if not length * strength:
        return drift(name, length)
    return at.Element(name, Length=length, K=strength, PassMethod="SolenoidLinearPass")


def cavity(
    name: str, length: float, voltage: float, frequency: float, phase: float, harmonic: float = 0
) -> at.Element:
    """It gives voltage × sin(phase + 2π frequency × delay).

    `lattice_of` completes it, and adds `harmonic` times the revolution frequency to `frequency`.
    """
    phase += math.pi * (voltage < 0)
    switched_off = {"PhaseLag": phase, "PassMethod": "DriftPass"}
    return at.RFCavity(name, length, abs(voltage), frequency, round(harmonic), 0.0, **switched_off)


def lattice_of(
    elements: Iterable[at.Element], name: str, energy: float, particle: at.Particle
) -> at.Lattice:
    """The elements as a lattice, with frequencies for harmonics and time lags for phases."""
    elements = list(elements)
    cavities = [each.copy() if isinstance(each, at.RFCavity) else None for each in elements]
    present = [each for each in cavities if each is not None]
    speed = at.constants.clight * math.sqrt(max(0.0, 1 - (particle.rest_energy / energy) ** 2))
    revolution = speed / (sum(element.Length for element in elements) or 1.0)
    for each in present:
        each.Energy = energy
        each.Frequency += each.HarmNumber * revolution
        each.HarmNumber = round(each.Frequency / revolution)
    _set_time_lags(present)
    line = [old if new is None else new for old, new in zip(elements, cavities, strict=True)]
    return at.Lattice(line, name=name, energy=energy, particle=particle, periodicity=1)


def _set_time_lags(cavities: Sequence[at.RFCavity]) -> None:
    """Time is counted from the main cavity's falling zero crossing, where AT seeks the bucket.

    That moves the origin of the sixth coordinate, and keeps the phases between cavities.
    """
    powered = [each for each in cavities if each.Voltage and each.Frequency]
    if powered:
        main = min(powered, key=lambda each: each.Frequency)
        origin = (math.pi - main.PhaseLag) / main.Frequency
        for each in powered:
            lag = math.remainder(math.pi - each.PhaseLag - origin * each.Frequency, math.tau)
            each.TimeLag = round(lag, 12) / math.tau * at.constants.clight / each.Frequency
    for each in cavities:
        del each.PhaseLag
