"""An Xsuite line or environment, as `to_json` saves it."""

import math
import re
from typing import Any

import at
import numpy as np

from quarkring.aperture.lattice.formats import elements as make
from quarkring.aperture.lattice.formats.bend_models import BendModel, choose_bend_models
from quarkring.aperture.lattice.formats.elements import Edge, add_fields, field_of
from quarkring.aperture.lattice.formats.geometry import (
    ALIGNED,
    UNLIMITED,
    Misalignment,
    Opening,
    change_of_frame,
    enclose,
    place,
)
from quarkring.aperture.lattice.formats.request import Definition, Request
from quarkring.aperture.lattice.formats.skew_bends import separate_skew_fields
from quarkring.aperture.lattice.formats.steps import set_steps
from quarkring.errors import UserError

# How xtrack integrates, values that it derives from others, and the user's own remarks.
_HARMLESS = """
    __class__ order _order inv_factorial_order model _model integrator _integrator
    num_multipole_kicks num_kicks radiation_flag _isthick _internal_record_id extra prototype
    name_associated_aperture a_b_squ r21 r43 main_order main_is_skew rbend_compensate_sagitta
    slice_offset _dummy
"""
HARMLESS = frozenset(_HARMLESS.split())
ORDERS = {"Quadrupole": 1, "Sextupole": 2, "Octupole": 3}
# The last two are what optimize_for_tracking makes.
MULTIPOLES = ("Multipole", "SimpleThinQuadrupole", "SimpleThinBend")
MAGNETS = (*ORDERS, *MULTIPOLES, "Bend", "RBend", "CombinedFunctionMagnet")
THIN_GRADIENTS = (
    "Thin bends with a gradient lack Xsuite's term in the curvature times the gradient, so the "
    "chromaticities differ from Xsuite's. Save the line before it is sliced to avoid that."
)
_SLICE = re.compile(r"(Thin|Thick|Drift)Slice\w*?(Entry|Exit)?")


def read_xsuite(request: Request, contents: dict[str, Any]) -> at.Lattice:
    request.rf_is_synchronous = True
    line, name = contents, request.path.stem
    if "lines" in contents:
        name = request.choose(list(contents["lines"]))
        line = contents["lines"][name]
    if "element_names" not in line:
        raise UserError(
            f"{request.path} is neither AT's JSON nor Xsuite's; check aperture.lattice."
        )
    names, stored = line["element_names"], line.get("elements") or contents["elements"]
    if isinstance(stored, list):
        stored = dict(zip(names, stored, strict=True))
    if line.get("_extra_config", {}).get("enable_time_dependent_vars"):
        request.omit("time_dependent_vars", str(request.path), "variables that change with time")
    made = {each: _convert(request, each, stored) for each in dict.fromkeys(names)}
    request.check_omissions()
    energy, particle = _beam(line, contents)
    elements = (element for each in names for element in made[each])
    lattice = make.lattice_of(elements, name, request.beam_energy(energy), particle)
    set_steps(lattice)
    bends = {bend.FamName for bend in lattice.select(at.Dipole)}
    models = {each: _bend_model(request, each, stored) for each in bends}
    choose_bend_models(request, lattice, "Xsuite", models)
    separate_skew_fields(lattice)
    return lattice


def _bend_model(request: Request, name: str, stored: dict[str, Any]) -> BendModel:
    given = _definition(request, name, stored, name)
    if parent := given.take("parent_name"):
        given = _definition(request, name, stored, parent)
    elif {given.take(f"edge_{end}_model") for end in ("entry", "exit")} & {"full", "dipole-only"}:
        return BendModel.SECOND_ORDER
    expanded = given.take("model") in ("expanded", "mat-kick-mat", "drift-kick-drift-expanded")
    return BendModel.EXPANDED if expanded else BendModel.LINEAR_EDGES


def _beam(line: dict[str, Any], contents: dict[str, Any]) -> tuple[float | None, at.Particle]:
    given = line.get("particle_ref") or contents.get("particle_ref")
    if isinstance(given, str):
        given = (contents.get("particles") or contents["env_particles"])[given]
    if not given:
        return None, at.Particle("relativistic")
    mass, charge = (float(np.ravel(given[key])[0]) for key in ("mass0", "q0"))
    if "p0c" in given:
        energy = math.hypot(np.ravel(given["p0c"])[0], mass)
    else:
        energy = mass * np.ravel(given["gamma0"])[0]
    return energy, at.Particle("particle", rest_energy=mass, charge=charge)


def _definition(request: Request, name: str, stored: dict[str, Any], key: str) -> Definition:
    """The element stored under `key`, or the one that it is a replica of."""
    for _ in stored:
        if key not in stored or stored[key]["__class__"] != "Replica":
            break
        key = stored[key]["parent_name"]
    if key not in stored or stored[key]["__class__"] == "Replica":
        raise UserError(f"{request.path} does not define the element {key!r}; save it again.")
    return Definition(name, stored[key]["__class__"], str(request.path), stored[key])


def _convert(request: Request, name: str, stored: dict[str, Any]) -> list[at.Element]:
    given = _definition(request, name, stored, name)
    part, weight = "Whole", 1.0
    if sliced := _SLICE.fullmatch(given.kind):
        part, weight = sliced[2] or sliced[1], given.number("weight", 1)
        parent = given.take("parent_name")
        given.omit_untaken(request, HARMLESS)
        given = _definition(request, name, stored, parent)
    length = _length(given) * weight
    if part == "Drift":
        return [make.drift(name, length)]
    moves_frame = given.kind in ("Rotation", "Translation")
    tilt, error = (0.0, ALIGNED) if moves_frame else _position(request, given, bool(sliced))
    if given.kind in MAGNETS:
        parts = _magnet(request, given, part, weight)
    elif given.kind.startswith("Limit"):
        opening = _opening(request, given)._replace(
            dx=error.dx, dy=error.dy, roll=tilt + error.roll
        )
        parts = enclose([at.Marker(name)], [opening])
    else:
        parts = [_other(request, given, 0.0 if part == "Thin" else length, weight)]
    place(parts, tilt, error)
    given.omit_untaken(request, HARMLESS)
    return parts


def _length(given: Definition) -> float:
    straight, half = given.number("length_straight"), given.attributes.get("angle", 0.0) / 2
    return given.number("length", straight * (half / math.sin(half) if half else 1.0))


def _position(request: Request, given: Definition, sliced: bool) -> tuple[float, Misalignment]:
    def either(key: str) -> float:  # older versions store these with a leading underscore
        return given.number(key) or given.number(f"_{key}")

    sin, cos = given.number("_sin_rot_s"), given.number("_cos_rot_s", 1)
    tilt = either("rot_s_rad") or (math.atan2(sin, cos) if abs(sin) <= 1 else 0.0)
    error = Misalignment(
        dx=either("shift_x"),
        dy=either("shift_y"),
        ds=either("shift_s"),
        pitch=-either("rot_x_rad"),
        yaw=either("rot_y_rad"),
        roll=either("rot_s_rad_no_frame"),
    )
    # Only a shifted or rolled straight element is the same about every point of its axis.
    if (error.pitch or error.yaw or (any(error) and given.attributes.get("angle"))) and (
        sliced or given.number("rot_shift_anchor")
    ):
        given.omit(request, "rot_shift_anchor", "a misalignment about a point inside")
    given.take("rot_shift_anchor")
    return tilt, error


def _magnet(request: Request, given: Definition, part: str, weight: float) -> list[at.Element]:
    name, length, order = given.name, _length(given), ORDERS.get(given.kind, 0)
    field = field_of(given.take("knl", []), given.take("ksl", []))
    edges, edge_field = [Edge(), Edge()], 0.0
    if given.kind in ORDERS:
        angle = 0.0
        main = complex(given.number(f"k{order}"), given.number(f"k{order}s"))
        field = add_fields(field, {order: main * length})
    elif given.kind in MULTIPOLES:
        angle = given.number("hxl")
        if part == "Whole" and not (given.take("isthick") or given.take("_isthick")):
            part = "Thin"
        given.take("isthick")
    else:
        angle, edge_field, edges = _bend(request, given, length)
        field = add_fields(field, {n: length * given.number(f"k{n}") for n in (1, 2)})
        field = add_fields(field, {0: edge_field * length})
    fringes = [order == 1 and given.take(f"edge_{end}_active") for end in ("entry", "exit")]
    if part in ("Entry", "Exit"):
        return [make.dipole_edge(name, edge_field, edges[part == "Exit"])]
    dipole = field.get(0, 0j).real
    field = {n: weight * value for n, value in add_fields(field, {0: -angle}).items()}
    if part == "Thin":
        kink = make.thin_bend(name, weight * angle, weight * angle * dipole / (length or math.inf))
        if kink:
            request.note(make.THIN_BENDS)
            if field.get(1, 0j).real:
                request.note(THIN_GRADIENTS)
        return kink + [make.magnet(name, 0, field)] * bool(field or not kink)
    if part == "Thick":
        edges, edge_field = [Edge(), Edge()], 0.0
    if angle or edge_field:
        return make.bend(name, weight * length, weight * angle, field, edges, edge_field)
    magnet = make.magnet(name, weight * length, field, order)
    for attribute, active in zip(("FringeQuadEntrance", "FringeQuadExit"), fringes, strict=True):
        if active and part == "Whole":
            setattr(magnet, attribute, 1)
    return [magnet]


def _bend(request: Request, given: Definition, length: float) -> tuple[float, float, list[Edge]]:
    """Its angle, the curvature that its field gives, and its edges."""
    angle = given.number("angle", given.number("h") * length)
    # Files that store h are from before the field followed the angle by default.
    follows = given.take("k0_from_h", not given.attributes.keys() & {"k0", "h"})
    if given.take("k0") == "from_h" or follows:
        k0 = angle / length if length else 0.0
    else:
        k0 = given.number("k0")
    graded = given.number("k1") or given.number("k2") or any(given.attributes.get("knl", []))
    if given.take("rbend_model") == "straight-body" and graded:
        given.omit(request, "rbend_model", "the straight body with a gradient")
    edges = []
    for end in ("entry", "exit"):
        face, integral, half_gap = (
            given.number(f"edge_{end}_{key}") for key in ("angle", "fint", "hgap")
        )
        active = given.take(f"edge_{end}_model") != "suppressed"
        wedge = angle / 2 if given.kind == "RBend" else 0.0
        edge = Edge(face + wedge, integral, 2 * half_gap)
        edges.append(edge if given.take(f"edge_{end}_active", True) and active else Edge())
    return angle, k0, edges


def _opening(request: Request, given: Definition) -> Opening:
    if given.kind not in ("LimitRect", "LimitEllipse", "LimitRectEllipse"):
        given.omit_whole(request)
        return Opening()
    x, y = (min(given.number(f"max_{axis}", UNLIMITED), UNLIMITED) for axis in "xy")
    if given.kind == "LimitRect":
        low_x, low_y = (max(given.number(f"min_{axis}", -UNLIMITED), -UNLIMITED) for axis in "xy")
        return Opening((low_x, x, low_y, y))
    a, b = (math.sqrt(given.number(f"{k}_squ", given.number(k, UNLIMITED) ** 2)) for k in "ab")
    return Opening((-x, x, -y, y) if given.kind == "LimitRectEllipse" else None, (a, b))


def _other(request: Request, given: Definition, length: float, weight: float) -> at.Element:
    name = given.name
    match given.kind:
        case "Cavity":
            voltage, frequency, harmonic = map(given.number, ("voltage", "frequency", "harmonic"))
            phase = math.radians(given.number("lag")) + given.number("phase")
            return make.cavity(name, length, weight * voltage, frequency, phase, harmonic)
        case "DipoleEdge":
            given.take("side")
            curvature = given.number("k", given.number("h"))
            edge = Edge(given.number("e1"), given.number("fint"), 2 * given.number("hgap"))
            return make.dipole_edge(name, curvature * (given.take("model") != "suppressed"), edge)
        case "Solenoid" | "UniformSolenoid" if weight == 1:
            return make.solenoid(name, length, given.number("ks"))
        case "SRotation":
            by_sine = math.degrees(math.atan2(given.number("sin_z"), given.number("cos_z", 1)))
            return change_of_frame(name, roll=math.radians(given.number("angle", by_sine)))
        case "XYShift":
            return change_of_frame(name, given.number("dx"), given.number("dy"))
        case "Rotation":
            for key in ("seq", "_first_rot", "_second_rot", "_third_rot"):
                given.take(key)  # the order of the rotations, of which only a roll is read
            return change_of_frame(name, roll=given.number("rot_s_rad"))
        case "Translation":
            return change_of_frame(name, given.number("shift_x"), given.number("shift_y"))
        case "Drift" | "DriftExact" | "Marker" | "Device":
            pass
        case kind if kind.endswith("Monitor"):
            given.take_all()
        case _:
            given.omit_whole(request)
    return make.drift(name, length)
