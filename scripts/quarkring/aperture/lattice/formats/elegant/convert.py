"""Elegant's elements as AT's."""

import math
from collections.abc import Callable, Iterable

import at

from quarkring.aperture.lattice.formats import elements as make
from quarkring.aperture.lattice.formats.elements import Edge
from quarkring.aperture.lattice.formats.geometry import (
    UNLIMITED,
    Misalignment,
    Opening,
    change_of_frame,
    elliptical,
    enclose,
    half_widths,
    place,
)
from quarkring.aperture.lattice.formats.request import Definition, Request

# How elegant integrates, what it writes, and what its own corrections may use. Whether the ring
# radiates is decided by aperture.six_d.
_HARMLESS = """
    group order matrix_order n_kicks n_slices integration_order sqrt_order expand_hamiltonian
    expansion_order tracking_matrix edge_order malign_method reference_correction synch_rad isr
    isr1part use_rad_dist add_opening_angle sr_in_ordinary_matrix lerad photon_output_file
    photon_low_energy_cutoff steering hsteering vsteering xsteering ysteering weight
    systematic_multipole_factor random_multipole_factor steering_multipole_factor min_normal_order
    min_skew_order max_normal_order max_skew_order fringe_type edge1_linear edge2_linear
    phase_reference fiducial change_t
"""
HARMLESS = frozenset(_HARMLESS.split())
# These are switched off by a value of -1, which a saved lattice may spell out.
OFF_AT_MINUS_ONE = ("leffective", "t_reference", "edge1_kick_limit", "edge2_kick_limit", "end_time")
ORDERS = {"quad": 1, "kquad": 1, "sext": 2, "ksext": 2, "octu": 3, "koct": 3}
OBSERVERS = ("mark", "watch", "histogram", "mhistogram", "slice", "floor", "charge", "trcount")

Builder = Callable[[Request, Definition, bool], list[at.Element]]


def beam_line(request: Request, members: Iterable[tuple[Definition, bool]]) -> list[at.Element]:
    """`members` says of each element whether its line is reflected."""
    made: dict[tuple[str, bool, Opening | None], list[at.Element]] = {}
    members = list(members)
    # A MAXAMP holds until the next one, on the following turn too.
    limits = [_opening(request, given) for given, _ in members if given.kind == "maxamp"]
    chamber, following = limits[-1] if limits else None, iter(limits)
    line: list[at.Element] = []
    for given, backwards in members:
        if given.kind == "maxamp":
            chamber = next(following)
        if given.kind == "recirc" and any(element.Length for element in line):
            given.omit(request, "recirc", "the start of the turn at the RECIRC")
        if (key := (given.name, backwards, chamber)) not in made:
            parts = TYPES.get(given.kind, _unknown)(request, given, backwards)
            off = {name for name in OFF_AT_MINUS_ONE if given.attributes.get(name) == -1}
            given.omit_untaken(request, HARMLESS | off)
            made[key] = enclose(parts, [chamber] if chamber else [])
        line += made[key]
    return line


def _unknown(request: Request, given: Definition, _: bool) -> list[at.Element]:
    given.omit_whole(request)
    return [make.drift(given.name, given.number("l"))]


def _drift(_: Request, given: Definition, __: bool) -> list[at.Element]:
    return [make.drift(given.name, given.number("l"))]


def _observer(request: Request, given: Definition, _: bool) -> list[at.Element]:
    """None of its attributes but a length moves a particle."""
    for key in given.attributes:
        given.take(key)
    if given.kind == "sreffects":
        request.note(f"In place of the SREFFECTS {given.name}, the magnets radiate in 6D.")
    if given.kind in ("moni", "hmon", "vmon"):
        return make.monitor(given.name, given.number("l"))
    return [at.Marker(given.name)]


def _at_rest(_: Request, given: Definition, __: bool) -> list[at.Element]:
    """A marker, unless it has an offset, which is then left untaken."""
    for key in ("on_pass", "start_pid", "end_pid", "force_modify_matrix"):
        given.take(key)
    return [at.Marker(given.name)]


def _offset(given: Definition, roll: float = 0.0) -> Misalignment:
    return Misalignment(given.number("dx"), given.number("dy"), given.number("dz"), roll=roll)


def _steering(given: Definition) -> complex:
    return complex(
        given.number("hkick") * given.number("hcalibration", 1),
        given.number("vkick") * given.number("vcalibration", 1),
    )


def _magnet(_: Request, given: Definition, __: bool) -> list[at.Element]:
    order, length = ORDERS[given.kind], given.number("l")
    field: dict[int, complex] = {
        order: length * given.number(f"k{order}") * (1 + given.number("fse")),
        0: -_steering(given).conjugate(),
    }
    if order == 2:
        # FSE scales these in a SEXT, but not in a KSEXT.
        scale = 1 + given.number("fse") * (given.kind == "sext")
        field[1] = length * scale * complex(given.number("k1"), -given.number("j1"))
    for key in ("edge1_effects", "edge2_effects", "bore"):
        given.take(key)  # these act only with fringe integrals or a field B, which are refused
    parts = [make.magnet(given.name, length, field, order)]
    place(parts, given.number("tilt"), _offset(given))
    return parts


def _multipole(_: Request, given: Definition, __: bool) -> list[at.Element]:
    order = make.checked_order(given.where, given.number("order", 1))
    strength = given.number("knl") * given.number("factor", 1)
    parts = [make.magnet(given.name, given.number("l"), {order: strength})]
    place(parts, given.number("tilt"), _offset(given))
    return parts


def _bend(request: Request, given: Definition, backwards: bool) -> list[at.Element]:
    length, angle = given.number("l"), given.number("angle")
    wedge = angle / 2 if given.kind == "rben" else 0.0
    if wedge:
        length *= wedge / math.sin(wedge)
    scale = 1 + given.number("fse")
    dipole = angle * (scale + given.number("fse_dipole"))
    field = {n: length * given.number(f"k{n}") * scale for n in range(1, 9)}
    field[0] = dipole - angle
    field[1] += length * given.number("k1") * given.number("fse_quadrupole")
    if not given.number("nonlinear", 1):
        given.omit(request, "nonlinear", "the setting NONLINEAR=0")
    edges = []
    for end in (2, 1) if backwards else (1, 2):
        own, shared = given.number(f"fint{end}", -1), given.number("fint", 0.5)
        edge = Edge(
            given.number(f"e{end}") + wedge,
            shared if own < 0 else own,
            2 * given.number("hgap"),
            given.number(f"h{end}"),
        )
        edges.append(edge if given.number(f"edge{end}_effects", 1) else Edge())
    parts = make.bend(given.name, length, angle, field, edges, dipole / length if length else None)
    roll = given.number("etilt") * given.number("etilt_sign", 1)
    place(parts, given.number("tilt"), _offset(given, roll))
    return parts


def _kicker(_: Request, given: Definition, __: bool) -> list[at.Element]:
    if given.kind.endswith("kicker"):
        kick = _steering(given)
    else:
        kick = given.number("kick") * given.number("calibration", 1)
        kick *= 1j if given.kind.endswith("vkick") else 1
    _offset(given)  # a uniform field is the same wherever it stands
    return [make.corrector(given.name, given.number("l"), kick, given.number("tilt"))]


def _cavity(_: Request, given: Definition, __: bool) -> list[at.Element]:
    for depth in ("am", "pm"):
        if not given.attributes.get(f"{depth}mag"):
            for key in ("phase", "freq", "decay"):
                given.take(depth + key)
    frequency, phase = given.number("freq", 500e6), math.radians(given.number("phase"))
    return [make.cavity(given.name, given.number("l"), given.number("volt"), frequency, phase)]


def _solenoid(_: Request, given: Definition, __: bool) -> list[at.Element]:
    parts = [make.solenoid(given.name, given.number("l"), given.number("ks"))]
    place(parts, 0.0, _offset(given))
    return parts


def _rotation(_: Request, given: Definition, __: bool) -> list[at.Element]:
    return [change_of_frame(given.name, roll=given.number("tilt"))]


def _opening(request: Request, given: Definition) -> Opening:
    widths = given.number("x_max"), given.number("y_max")
    if given.kind != "ecol" and not given.number("elliptical"):
        return Opening(half_widths(*widths))
    for key in ("exponent", "yexponent"):
        if given.number(key) not in (0, 2):
            given.omit(request, key)
    return elliptical(*widths)


def _collimator(request: Request, given: Definition, _: bool) -> list[at.Element]:
    opening = _opening(request, given)._replace(dx=given.number("dx"), dy=given.number("dy"))
    return enclose([make.drift(given.name, given.number("l"))], [opening])


def _scraper(request: Request, given: Definition, _: bool) -> list[at.Element]:
    older = {0: "+x", 1: "+y", 2: "-x", 3: "-y"}.get(int(given.number("direction", -1)), "")
    side = str(given.take("insert_from", older)).lower().replace("h", "x").replace("v", "y")
    limits, position = [-UNLIMITED, UNLIMITED] * 2, given.number("position")
    if side.lstrip("+-") not in ("x", "y"):
        given.omit(request, "insert_from", "the blade, which has no valid INSERT_FROM,")
    else:
        low = 2 * side.endswith("y")
        if side[0] != "-":
            limits[low + 1] = position
        if side[0] != "+":
            limits[low] = position if side[0] == "-" else -position
    box = (limits[0], limits[1], limits[2], limits[3])
    opening = Opening(box, dx=given.number("dx"), dy=given.number("dy"))
    return enclose([make.drift(given.name, given.number("l"))], [opening])


TYPES: dict[str, Builder] = {
    **dict.fromkeys(("drif", "edrift", "csrdrift", "lscdrift", "maxamp", "recirc"), _drift),
    **dict.fromkeys((*OBSERVERS, "moni", "hmon", "vmon", "sreffects"), _observer),
    **dict.fromkeys(ORDERS, _magnet),
    **dict.fromkeys(("sben", "rben", "csbend", "csrcsbend"), _bend),
    **dict.fromkeys(("hkick", "vkick", "kicker", "ehkick", "evkick", "ekicker"), _kicker),
    **dict.fromkeys(("rfca", "modrf"), _cavity),
    **dict.fromkeys(("rcol", "ecol"), _collimator),
    "scraper": _scraper,
    "mult": _multipole,
    "sole": _solenoid,
    "rotate": _rotation,
    "malign": _at_rest,
}
