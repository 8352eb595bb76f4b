"""A Tracy-2 or Tracy-3 lattice file, such as OPA exports."""

import math
import re
from collections.abc import Iterator
from typing import Any

import at

from quarkring.aperture.lattice.formats import elements as make
from quarkring.aperture.lattice.formats.elements import Edge
from quarkring.aperture.lattice.formats.expressions import ForbiddenExpression, evaluate
from quarkring.aperture.lattice.formats.geometry import Misalignment, place
from quarkring.aperture.lattice.formats.lines import Line, elements_of, parse_line
from quarkring.aperture.lattice.formats.request import Definition, Request
from quarkring.aperture.lattice.formats.source import excerpt, location, read_text, split_arguments
from quarkring.aperture.lattice.formats.steps import MOST_STEPS, set_steps
from quarkring.errors import UserError

ORDERS = {"quadrupole": 1, "sextupole": 2, "octupole": 3}
KINDS = (*ORDERS, "bending", "multipole", "drift", "marker", "beampositionmonitor", "corrector")
OTHER_KINDS = ("wiggler", "insertion", "fieldmap", "solenoid", "map", "spreader", "recombiner")
HARMLESS = ("n", "method", "dbname", "horizontal", "vertical")
FUNCTIONS = {
    **{name: getattr(math, name) for name in ("sin", "cos", "tan", "exp", "sqrt", "pi")},
    **{"arctan": math.atan, "atan": math.atan, "ln": math.log, "log": math.log, "abs": abs},
}


def read_tracy(request: Request) -> at.Lattice:
    request.rf_is_synchronous = True
    variables: dict[str, Any] = dict(FUNCTIONS)
    definitions: dict[str, Definition] = {}
    lines: dict[str, Line] = {}
    for where, text in _statements(request):
        if found := re.fullmatch(r"(\w+):?=(.+)", text):
            variables[found[1]] = _value(where, found[2], variables)
        elif found := re.fullmatch(r"(\w+):(.+)", text):
            name, (kind, *arguments) = found[1], split_arguments(found[2]) or [""]
            if name in definitions or name in lines:
                raise UserError(f"{where}: {name} is defined twice; rename or remove one.")
            if kind in (*KINDS, *OTHER_KINDS, "cavity"):
                attributes = dict(_attribute(where, each, variables) for each in arguments)
                definitions[name] = Definition(name, kind, where, attributes)
            elif "=" in (listed := re.sub(r",symmetry=\w+", "", found[2])):
                definitions[name] = Definition(name, kind, where, {"l": found[2]})
            else:
                lines[name] = parse_line(where, re.sub(r"\binv\(", "-(", listed), variables)
        elif text != "definelattice":
            raise UserError(
                f"{where}: {excerpt(text)} is not a statement of a Tracy lattice. Fix it, or check "
                "that the file's suffix fits its format."
            )
    if lines and not request.use and "cell" not in lines:
        raise UserError(
            f"{request.path} has no line 'cell'; set aperture.load.use to the ring's name."
        )
    name = request.choose(list(lines), "cell")
    members = elements_of(name, lines, definitions)
    made = {key: _convert(request, *key) for key in dict.fromkeys(members)}
    _check_phases(request, [given for given, _ in made if given.kind == "cavity"])
    request.check_omissions()
    energy = request.beam_energy(variables.get("energy", 0) * 1e9)
    line = [element for key in members for element in made[key]]
    lattice = make.lattice_of(line, request.path.stem, energy, at.Particle("relativistic"))
    set_steps(lattice)
    for (given, _), parts in made.items():
        # Tracy's fourth-order integrator is AT's, so the file's own steps give Tracy's ring.
        if given.number("method", 4) == 4 and (steps := round(given.number("n"))) > 0:
            for part in parts:
                if isinstance(part, at.Multipole):
                    part.NumIntSteps = min(steps, MOST_STEPS)
    return lattice


def _statements(request: Request) -> Iterator[tuple[str, str]]:
    """In lower case and without blanks, up to `end`. Comments are in braces, which may nest."""
    pending, line, first, depth = "", 1, 1, 0
    for piece in re.split(r"([{};\n])", read_text(request.path).lower()):
        line += piece == "\n"
        depth = max(0, depth + (piece == "{") - (piece == "}"))
        if depth or piece == "}":
            continue
        if piece != ";":
            first = first if pending else line
            pending += "".join(piece.split())
        elif pending == "end":
            return
        elif pending:
            yield location(request.path, first), pending
            pending = ""
    if depth or pending not in ("", "end"):
        missing = "a comment's closing brace" if depth else "a semicolon"
        raise UserError(f"{location(request.path, first)}: the file ends without {missing}.")


def _value(where: str, text: str, variables: dict[str, Any]) -> float:
    # The prefix keeps names such as lambda apart from Python's keywords.
    python = re.sub(
        r"([a-z_]\w*)|(?:\d+\.?\d*|\.\d+)(?:[de][-+]?\d+)?",
        lambda hit: f"v_{hit[1]}" if hit[1] else repr(float(hit[0].replace("d", "e"))),
        text.replace("^", "**"),
    )
    known = {f"v_{name}": variables[name] for name in re.findall(r"\w+", text) if name in variables}
    try:
        return float(evaluate(python, known))
    except NameError as error:
        cause = f"{str(error.name).removeprefix('v_')} is not defined before it"
    except ForbiddenExpression, SyntaxError, ArithmeticError, TypeError, ValueError:
        cause = "it is not arithmetic with a real result"
    raise UserError(f"{where}: {excerpt(text)} cannot be evaluated, because {cause}; fix it.")


def _attribute(where: str, text: str, variables: dict[str, Any]) -> tuple[str, Any]:
    key, _, value = text.replace(":=", "=").partition("=")
    if key in ("hom", "harm"):
        return key, [_value(where, each, variables) for each in split_arguments(value[1:-1])]
    if key == "dbname" or not value or '"' in value:
        return key, value or True
    return key, _value(where, value, variables)


def _convert(request: Request, given: Definition, backwards: bool) -> list[at.Element]:
    if given.kind not in (*KINDS, *OTHER_KINDS, "cavity"):
        raise UserError(
            f"{given.where}: {given.name} has the unknown type {given.kind!r}. Correct it, or "
            "replace the element by a drift."
        )
    name, length, roll = given.name, given.number("l"), math.radians(given.number("roll"))
    if given.kind in ORDERS:
        order = ORDERS[given.kind]
        parts = [make.magnet(name, length, _field(given, order), order)]
        place(parts, roll)
    elif given.kind in ("bending", "multipole"):
        angle = math.radians(given.number("t"))
        field = _field(given, 1 if given.kind == "bending" else None)
        gap, ends = given.number("gap"), ("t2", "t1") if backwards else ("t1", "t2")
        edges = [Edge(math.radians(given.number(end)), 0.5, gap) for end in ends]
        if angle or given.kind == "bending":
            parts = make.bend(name, length, angle, field, edges)
        else:
            parts = [make.magnet(name, length, field)]
        # Tracy rolls a bend about its chord, and leaves the reference orbit in the plane.
        place(parts, 0.0, Misalignment(roll=roll), about_centre=True)
    elif given.kind == "cavity":
        voltage, frequency, harmonic = map(given.number, ("voltage", "frequency", "harnum"))
        parts = [make.cavity(name, length, voltage, frequency, 0.0, 0 if frequency else harmonic)]
    elif given.kind == "corrector":
        parts = [make.corrector(name, length, 0j)]
    elif given.kind == "beampositionmonitor":
        parts = make.monitor(name, length)
    else:
        parts = [make.drift(name, length)]
        if given.kind in OTHER_KINDS:
            given.omit_whole(request)
    given.omit_untaken(request, (*HARMLESS, "phi", "phase") if given.kind == "cavity" else HARMLESS)
    return parts


def _field(given: Definition, main_order: int | None) -> dict[int, complex]:
    """Tracy's strengths are AT's, with orders from 1 in HOM. K replaces HOM's term of its order."""
    terms = given.take("hom", [])
    if len(terms) % 3:
        raise UserError(f"{given.where}: the HOM of {given.name} must be triples of n, Bn and An.")
    series = {
        make.checked_order(given.where, terms[start] - 1): complex(*terms[start + 1 : start + 3])
        for start in range(0, len(terms), 3)
    }
    if main_order is not None:
        series[main_order] = complex(given.number("k"), series.get(main_order, 0j).imag)
    length = given.number("l") or 1.0
    return {order: value * math.factorial(order) * length for order, value in series.items()}


def _check_phases(request: Request, cavities: list[Definition]) -> None:
    """A phase that all cavities share only moves the origin of time; versions differ in sign."""
    phases = {given: given.number("phi") or given.number("phase") for given in cavities}
    if len({(phase, given.number("frequency")) for given, phase in phases.items()}) > 1:
        for given in filter(phases.get, cavities):
            given.omit(request, "phi", "the phase, which differs between cavities,")
