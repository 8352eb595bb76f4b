"""The nodes of an expanded MAD-X sequence as AT's elements."""

import math
from collections.abc import Callable
from typing import Any

import at
import numpy as np

from quarkring.aperture.lattice.formats import elements as make
from quarkring.aperture.lattice.formats.elements import Edge, add_fields, field_of
from quarkring.aperture.lattice.formats.geometry import (
    Misalignment,
    Opening,
    change_of_frame,
    elliptical,
    enclose,
    half_widths,
    place,
)
from quarkring.aperture.lattice.formats.request import Definition, Request

# Bookkeeping, limits of power supplies, and settings of MAKETHIN, PTC, CORRECT and APERTURE.
_HARMLESS = """
    type comments kmax kmin calib polarity slot_id assembly_id mech_sep v_pos magnet lrad slice
    thick model method exact nst frngmax fringe n_bessel no_cavity_totalpath chflag cvflag
    kill_ent_fringe kill_exi_fringe aper_tol entrance
    rbend_length betrf pg shunt tfill
"""
HARMLESS = frozenset(_HARMLESS.split())
ORDERS = {"quadrupole": 1, "sextupole": 2, "octupole": 3}
DRIFTS = (
    "drift",
    "marker",
    "placeholder",
    "instrument",
    "collimator",
    "rcollimator",
    "ecollimator",
)
MONITORS = ("monitor", "hmonitor", "vmonitor", "slmonitor", "blmonitor", "imonitor")
# With nothing set but their length, these are drifts too.
_IDLE = """
    elseparator crabcavity twcavity rfmultipole hacdipole vacdipole nllens xrotation yrotation
    translation changeref sixmarker wire thinwire
"""
IDLE = _IDLE.split()
BEYOND_TWISS = (
    "Some thick magnets have field components that MAD-X's TWISS ignores, such as a sextupole "
    "error in a quadrupole. They are tracked here, and were left out only for the audit."
)


class Converter:
    """With `as_twiss`, thick magnets keep only the field components that TWISS reads."""

    def __init__(self, request: Request, sequence: dict[str, Any], as_twiss: bool) -> None:
        self.request, self.sequence, self.as_twiss = request, sequence, as_twiss
        self.options = sequence["options"]
        self.beyond_twiss = False

    def nodes(self) -> list[list[at.Element]]:
        """AT's elements for each node. Nodes that are alike share theirs."""
        made: dict[str, list[at.Element]] = {}
        converted = []
        for node in self.sequence["nodes"]:
            if (key := repr(node)) not in made:
                made[key] = self.node(Definition(**self.sequence["types"][node["type"]]), node)
            converted.append(made[key])
        return converted

    def node(self, given: Definition, node: dict[str, Any]) -> list[at.Element]:
        if given.name.endswith(("$start", "$end")):
            return []
        errors = field_of(*node["field"] or ())
        alignment = node["alignment"] or {}
        error = self.misalignment(given, alignment)
        tilt = given.number("tilt")
        if given.kind.endswith("kicker"):
            parts = self.kicker(given, errors, complex(*node["correction"]), tilt + error.roll)
        else:
            parts = self.builder(given.kind)(given, errors)
        place(parts, tilt, error)
        dx, dy = error.dx + alignment.get("arex", 0), error.dy + alignment.get("arey", 0)
        openings = [
            opening._replace(dx=opening.dx + dx, dy=opening.dy + dy)
            for opening in self.openings(given)
        ]
        given.omit_untaken(self.request, HARMLESS)
        return enclose(parts, openings)

    def builder(self, kind: str) -> Callable[[Definition, make.Field], list[at.Element]]:
        if kind in ORDERS:
            return self.magnet
        if kind in MONITORS:
            return lambda given, _: make.monitor(given.name, given.number("l"))
        return {
            "sbend": self.bend,
            "rbend": self.bend,
            "multipole": self.multipole,
            "dipedge": self.dipole_edge,
            "rfcavity": self.cavity,
            "solenoid": self.solenoid,
            "srotation": self.rotation,
            "matrix": self.matrix,
        }.get(kind, self.drift)

    def misalignment(self, given: Definition, errors: dict[str, float]) -> Misalignment:
        keys = ("dx", "dy", "ds", "dphi", "dtheta", "dpsi")
        own = np.array([given.number(key) for key in keys])
        if own.any() and self.sequence["is_line"]:
            self.request.note("MAD-X applies an element's own DX or DPSI in sequences, not lines.")
            own[:] = 0
        dx, dy, ds, phi, theta, psi = (own + [errors.get(key, 0.0) for key in keys]).tolist()
        return Misalignment(dx, dy, ds, pitch=-phi, yaw=theta, roll=psi)

    def thick_field(self, seen: make.Field, unseen: make.Field) -> make.Field:
        self.beyond_twiss |= any(unseen.values())
        return seen if self.as_twiss else add_fields(seen, unseen)

    def drift(self, given: Definition, _: make.Field) -> list[at.Element]:
        if given.kind not in (*DRIFTS, *IDLE):
            given.omit_whole(self.request)
        return [make.drift(given.name, given.number("l"))]

    def magnet(self, given: Definition, errors: make.Field) -> list[at.Element]:
        order, length = ORDERS[given.kind], given.number("l")
        main = length * complex(given.number(f"k{order}"), given.number(f"k{order}s"))
        others = {n: value for n, value in errors.items() if n != order or not length}
        seen = {order: main + (errors.get(order, 0) if length else 0)}
        field = self.thick_field(seen, add_fields(others, _series(given)))
        return [make.magnet(given.name, length, field, order)]

    def bend(self, given: Definition, errors: make.Field) -> list[at.Element]:
        length, angle = given.number("l"), given.number("angle")
        wedge = angle / 2 if given.kind == "rbend" else 0.0
        if angle and not length:
            given.omit(self.request, "angle", "the ANGLE, with no length,")
            angle = 0.0
        k0 = given.number("k0") or None
        seen = {n: length * given.number(f"k{n}") + errors.get(n, 0j).real for n in (1, 2)}
        seen[0] = (k0 * length - angle if k0 else 0) + errors.get(0, 0j).real
        unseen = add_fields(
            {n: value if n > 2 else 1j * value.imag for n, value in errors.items()},
            {n: 1j * length * given.number(f"k{n}s") for n in range(4)},
            {3: length * given.number("k3")},
            _series(given),
        )
        gap, integral = 2 * given.number("hgap"), given.number("fint")
        at_exit = given.number("fintx", -1)
        edges = [
            Edge(given.number(f"e{end}") + wedge, fint, gap, given.number(f"h{end}"))
            for end, fint in ((1, integral), (2, integral if at_exit < 0 else at_exit))
        ]
        for end, key in enumerate(("kill_ent_fringe", "kill_exi_fringe")):
            if given.take(key):
                edges[end] = Edge()
        return make.bend(given.name, length, angle, self.thick_field(seen, unseen), edges, k0)

    def multipole(self, given: Definition, errors: make.Field) -> list[at.Element]:
        """Its dipole bends the reference orbit too, by ANGLE if that is given."""
        field = _series(given)
        dipole = field.pop(0, 0j)
        angle = given.number("angle") or dipole.real
        focusing, length = 0j, given.number("lrad")
        if length > 0 and self.options["thin_foc"]:
            focusing = complex(dipole.real * angle, dipole.imag**2) / length
        kink = make.thin_bend(given.name, complex(angle, -dipole.imag), focusing)
        field = add_fields(field, errors, {0: dipole.real - angle})
        if kink:
            self.request.note(make.THIN_BENDS)
            if self.options["thin_cf"]:
                given.omit(self.request, "thin_cf", "the option THIN_CF, for the field")
        return kink + [make.magnet(given.name, 0, field)] * bool(field or not kink)

    def kicker(
        self, given: Definition, errors: make.Field, correction: complex, roll: float
    ) -> list[at.Element]:
        kick = complex(given.number("hkick"), given.number("vkick"))
        if alone := given.number("kick"):
            kick = alone * (1j if given.kind == "vkicker" else 1)
        for key in ("chkick", "cvkick"):  # the node holds their current values
            given.take(key)
        # On a kicker, unlike a magnet, MAD-X adds a dipole error to the kick.
        kick += correction + errors.get(0, 0)
        corrector = make.corrector(given.name, given.number("l"), kick, roll)
        higher = self.thick_field({}, {n: value for n, value in errors.items() if n})
        return [corrector] + [make.magnet(given.name, 0, higher)] * bool(higher)

    def dipole_edge(self, given: Definition, _: make.Field) -> list[at.Element]:
        edge = Edge(given.number("e1"), given.number("fint"), 2 * given.number("hgap"))
        return [make.dipole_edge(given.name, given.number("h"), edge)]

    def cavity(self, given: Definition, _: make.Field) -> list[at.Element]:
        length, voltage, frequency, lag, harmonic = map(
            given.number, ("l", "volt", "freq", "lag", "harmon")
        )
        hertz = 0.0 if harmonic > 0 else frequency * 1e6  # MAD-X replaces FREQ if there is a HARMON
        return [make.cavity(given.name, length, voltage * 1e6, hertz, math.tau * lag, harmonic)]

    def solenoid(self, given: Definition, _: make.Field) -> list[at.Element]:
        length = given.number("l")
        if length:  # KSI is the strength of a thin one
            given.take("ksi")
        return [make.solenoid(given.name, length, given.number("ks"))]

    def rotation(self, given: Definition, _: make.Field) -> list[at.Element]:
        return [change_of_frame(given.name, roll=given.number("angle"))]

    def matrix(self, given: Definition, _: make.Field) -> list[at.Element]:
        indices = range(1, 7)
        matrix = np.array([[given.number(f"rm{i}{j}", i == j) for j in indices] for i in indices])
        # MAD-X ends with (t, pt), and AT with (δ, −t).
        to_at = np.eye(6)[[0, 1, 2, 3, 5, 4]] * [1, 1, 1, 1, -1, 1]
        matrix = np.asfortranarray(to_at @ matrix @ to_at.T)
        return [at.M66(given.name, matrix, Length=given.number("l"))]

    def openings(self, given: Definition) -> list[Opening]:
        shape = given.take("apertype", "circle")
        a, b, c, d = [*given.take("aperture", []), 0, 0, 0, 0][:4]
        dx, dy = [*given.take("aper_offset", []), 0, 0][:2]
        roll = given.number("aper_tilt")
        sizes = given.number("xsize"), given.number("ysize")
        if not (a or b or c or d) and any(sizes):
            (a, b), shape = sizes, "ellipse" if given.kind == "ecollimator" else "rectangle"
        match shape:
            case "circle":
                found = [elliptical(a, a)]
            case "ellipse":
                found = [elliptical(a, b)]
            case "rectangle":
                found = [Opening(half_widths(a, b))]
            case "rectellipse" | "lhcscreen" | "rectcircle":
                ellipse = elliptical(c, d if shape == "rectellipse" else c).ellipse
                found = [Opening(half_widths(a, b), ellipse)]
            case "octagon":
                found = _octagon(a, b, c, d)
            case _:
                given.omit(self.request, "apertype", f"the APERTYPE {shape}")
                found = []
        return [each._replace(dx=dx, dy=dy, roll=each.roll + roll) for each in found]


def _series(given: Definition) -> dict[int, complex]:
    return field_of(given.take("knl", []), given.take("ksl", []))


def _octagon(x: float, y: float, first: float, second: float) -> list[Opening]:
    """A rectangle, and two slanted strips that cut its corners between these polar angles."""
    if not x * y:
        return []
    lower, upper = complex(x, x * math.tan(first)), complex(y / math.tan(second), y)
    normal = np.angle((upper - lower) / 1j)
    strip = half_widths(lower.real * math.cos(normal) + lower.imag * math.sin(normal), 0)
    return [Opening(half_widths(x, y)), Opening(strip, roll=normal), Opening(strip, roll=-normal)]
