"""Elegant's elements as AT's."""

import math
from collections.abc import Callable, Iterable

import at

from quarkring.aperture.lattice.formats import elements as make
from quarkring.aperture.lattice.formats.bend_models import BendModel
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
# A bunch's own fields, which do not act on a single particle.
_COLLECTIVE = """
    csr block_csr steady_state igf bins bin_once bin_range_factor sg_halfwidth sg_order
    sgderiv_halfwidth sgderiv_order trapazoid_integration output_file output_interval
    output_last_wake_only derbenev_criterion_mode particle_output_file particle_output_interval
    slice_analysis_interval low_frequency_cutoff0 low_frequency_cutoff1 high_frequency_cutoff0
    high_frequency_cutoff1 clip_negative_bins
"""
HARMLESS = frozenset((_HARMLESS + _COLLECTIVE).split())
# These are switched off by a value of -1, which a saved lattice may spell out.
_OFF_AT_MINUS_ONE = "leffective t_reference edge1_kick_limit edge2_kick_limit end_time on_pass"
OFF_AT_MINUS_ONE = _OFF_AT_MINUS_ONE.split()
BENDS = ("sben", "rben", "csbend", "csrcsbend")
MATRICES = ("quad", "sext", "octu", "sben", "rben")  # whose ORDER is that of their matrix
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
    if given.kind in ("csrdrift", "lscdrift"):
        given.take_all()  # the rest is about a bunch's own fields
    return [make.drift(given.name, given.number("l"))]


def _observer(request: Request, given: Definition, _: bool) -> list[at.Element]:
    """None of its attributes but a length moves a particle."""
    given.take_all()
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


def _up_to_order(given: Definition, field: make.Field) -> make.Field:
    """A matrix has no terms beyond its ORDER, so a SEXT of first order is a drift."""
    order = given.number("order") if given.kind in MATRICES else 0
    return {n: strength for n, strength in field.items() if not 0 < order < n}


def _magnet(request: Request, given: Definition, backwards: bool) -> list[at.Element]:
    order, length = ORDERS[given.kind], given.number("l")
    field: dict[int, complex] = {
        order: length * given.number(f"k{order}") * (1 + given.number("fse")),
        0: -_steering(given).conjugate(),
    }
    if order == 2:
        # FSE scales these in a SEXT, but not in a KSEXT.
        scale = 1 + given.number("fse") * (given.kind == "sext")
        field[1] = length * scale * complex(given.number("k1"), -given.number("j1"))
    given.take("bore")  # it acts only with a field B, which is refused
    parts = [make.magnet(given.name, length, _up_to_order(given, field), order)]
    ends = (2, 1) if backwards else (1, 2)
    for end, fringe in zip(ends, ("FringeQuadEntrance", "FringeQuadExit"), strict=True):
        # A value of 1 acts only through the fringe integrals, which are refused.
        nonlinear = given.number(f"edge{end}_effects") > 1
        factor = given.number(f"edge{end}_nonlinear_factor", 1)
        if nonlinear and factor == 1 and length:
            setattr(parts[0], fringe, 1)
        elif nonlinear and factor:
            given.omit(request, f"edge{end}_nonlinear_factor")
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
    edges = [_edge(request, given, end, wedge) for end in ((2, 1) if backwards else (1, 2))]
    edge_field = dipole / length if length else None
    parts = make.bend(given.name, length, angle, _up_to_order(given, field), edges, edge_field)
    roll = given.number("etilt") * given.number("etilt_sign", 1)
    place(parts, given.number("tilt"), _offset(given, roll))
    return parts


def bend_model(given: Definition) -> BendModel:
    if given.kind in MATRICES:
        order = given.number("edge_order") or given.number("order") or 2
    elif max(given.number(f"edge{end}_effects") for end in (1, 2)) > 2:
        order = 2
    else:
        order = given.number("edge_order", 1)
    return BendModel.SECOND_ORDER if order > 1 else BendModel.LINEAR_EDGES


def _edge(request: Request, given: Definition, end: int, wedge: float) -> Edge:
    own, shared = given.number(f"fint{end}", -1), given.number("fint", 0.5)
    angle, gap = given.number(f"e{end}") + wedge, 2 * given.number("hgap")
    edge = Edge(angle, shared if own < 0 else own, gap, given.number(f"h{end}"))
    effects = given.number(f"edge{end}_effects", 1)
    if not effects:
        return Edge()
    if effects > 1 and given.kind not in MATRICES:
        # Models 2 and 4 displace the orbit, and model 5 has fringe integrals of its own.
        if gap and effects != 3:
            what = f"the soft edge, EDGE{end}_EFFECTS={effects:g},"
            given.omit(request, f"edge{end}_effects", what)
        if edge.curvature and effects in (3, 5):  # elegant's matrix has it, but its tracking not
            given.omit(request, f"h{end}")
            return edge._replace(curvature=0.0)
    return edge if bend_model(given) is BendModel.SECOND_ORDER else edge._replace(curvature=0.0)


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
    odd = [key for key in ("exponent", "yexponent") if given.number(key) not in (0, 2)]
    if given.kind != "ecol" and not given.number("elliptical"):
        return Opening(half_widths(*widths))
    for key in odd:
        given.omit(request, key)
    return elliptical(*widths)


def _collimator(request: Request, given: Definition, _: bool) -> list[at.Element]:
    opening = _opening(request, given)._replace(dx=given.number("dx"), dy=given.number("dy"))
    return enclose([make.drift(given.name, given.number("l"))], [opening])


def _scraper(request: Request, given: Definition, _: bool) -> list[at.Element]:
    older = {0: "+x", 1: "+y", 2: "-x", 3: "-y"}.get(int(given.number("direction", -1)), "")
    side = str(given.take("insert_from", older)).lower().replace("h", "x").replace("v", "y")
    given.take("plimit")  # it acts only in a blade that scatters, which is refused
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
    **dict.fromkeys(BENDS, _bend),
    **dict.fromkeys(("hkick", "vkick", "kicker", "ehkick", "evkick", "ekicker"), _kicker),
    **dict.fromkeys(("rfca", "modrf"), _cavity),
    **dict.fromkeys(("rcol", "ecol"), _collimator),
    "scraper": _scraper,
    "mult": _multipole,
    "sole": _solenoid,
    "rotate": _rotation,
    "malign": _at_rest,
}
