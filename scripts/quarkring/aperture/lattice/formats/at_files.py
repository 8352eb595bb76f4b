"""AT's own files: MATLAB's .mat and .m, and pyAT's .json and .repr.

AT's loaders run `eval` on a file's text, so the files are parsed here, and AT makes the elements.
"""

import pkgutil
import re
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import at
import numpy as np
from at import integrators

from quarkring.aperture.lattice.formats.expressions import KNOWN_NAMES, evaluate
from quarkring.aperture.lattice.formats.mat_file import mat_lattices
from quarkring.aperture.lattice.formats.request import Request
from quarkring.aperture.lattice.formats.source import excerpt, location, read_text, split_arguments
from quarkring.errors import UserError

Attributes = dict[str, Any]

INTEGRATORS = frozenset(module.name for module in pkgutil.iter_modules(integrators.__path__))
CLASSES = {element.__name__: element for element in at.Element.subclasses()}
# MATLAB's constructors, where they are not "at" and the name of a class.
CONSTRUCTORS = {"sbend": "Dipole", "rbend": "Dipole", "bend": "Dipole", "matrix66": "M66"}
# MATLAB's integrators that pyAT has as special cases of others.
RENAMED = {
    "ThinCavityPass": "RFCavityPass",
    "ThinCorrectorPass": "CorrectorPass",
    "QuadMPoleFringePass": "StrMPoleSymplectic4Pass",
    "QuadMPoleFringeRadPass": "StrMPoleSymplectic4RadPass",
}
K_DIFFERS = (
    "K and PolynomB of {} differ. PolynomB is used, but older versions of MATLAB's QuadLinearPass "
    "read K; make them equal."
)
# AT's remarks on the periodicity and the particle, which `full_turn` settles afresh.
SETTLED = re.compile("Non-integer number of cells|No bending in the cell|AT tracking still assumes")


def positional_attributes(element: type[at.Element]) -> list[str]:
    """The attributes that a constructor takes by position. AT has no public name for them."""
    return list(element._BUILD_ATTRIBUTES)


def read_mat(request: Request) -> at.Lattice:
    lattices = mat_lattices(request.path)
    return _assemble(request, lattices[request.choose(list(lattices))])


def read_at_json(request: Request, contents: dict[str, Any]) -> at.Lattice:
    request.check_unnamed()
    properties = dict(contents.get("properties", {}))
    properties["particle"] = at.Particle(**properties.get("particle", {}))
    return _assemble(request, contents["elements"], properties)


def read_repr(request: Request) -> at.Lattice:
    request.check_unnamed()
    values = []
    for where, text in _lines(request, "#"):
        with _reading(where, text):
            values.append(evaluate(text, KNOWN_NAMES, CLASSES))
    properties, *elements = values or [{}]
    with _remarks(request):
        return _checked(request, at.Lattice(elements, **_with_energy(request, properties)))


def read_m(request: Request) -> at.Lattice:
    request.check_unnamed()
    elements: list[Attributes] = []
    other: tuple[str, str] | None = None
    for where, text in _lines(request, "%"):
        text = re.sub(r"^\w+\s*=\s*\{|[\s;,}]*$", "", text).strip()
        if re.match(r"at\w+\s*\(", text):
            with _reading(where, text):
                elements.append(_m_element(text))
        elif text.startswith("function") and elements:
            break  # AT ends the file with helper functions, which define True and False
        elif text and not re.match(r"(function|end|return)\b", text):
            other = other or (where, text)
    advice = "If it is a MATLAB program that builds a lattice, run it and save a .mat file."
    if not elements:
        raise UserError(f"AT finds no elements in {request.path}. {advice}")
    if other:
        raise UserError(f"{other[0]}: {excerpt(other[1])} is not an element. {advice}")
    return _assemble(request, elements)


def _lines(request: Request, comment: str) -> Iterator[tuple[str, str]]:
    """The lines that hold code. One whose brackets are open goes on in the next."""
    pending, first = "", 0
    ending = re.compile(rf"""('[^']*'|"[^"]*")|(?:{comment}|\.\.\.).*""")
    for number, line in enumerate(read_text(request.path).split("\n"), 1):
        first = first if pending else number
        pending += ending.sub(lambda hit: hit[1] or "", line).strip()
        unquoted = ending.sub("", pending)
        if unquoted.count("(") > unquoted.count(")"):
            pending += " "
        elif pending:
            yield location(request.path, first), pending
            pending = ""
    if pending:
        raise UserError(f"{location(request.path, first)}: a bracket is never closed; fix it.")


@contextmanager
def _reading(where: str, text: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # AT's constructors can raise anything
        raise UserError(
            f"{where}: {excerpt(text)} is refused ({error}). A line may hold one of AT's elements, "
            "with values and arithmetic, but no code; fix it, or save the lattice as a .mat file."
        ) from error


def _m_element(text: str) -> Attributes:
    constructor, _, inside = text.removesuffix(")").partition("(")
    kind = constructor.strip()[2:].lower()
    known = {name.lower(): name for name in CLASSES} | CONSTRUCTORS
    if kind == "ringparam":
        name, keys = "RingParam", ["FamName", "Energy", "Periodicity"]
    elif kind in known:
        name, keys = known[kind], positional_attributes(CLASSES[known[kind]])
    else:
        raise ValueError(f"AT has no element {constructor}")
    values = [_m_value(argument) for argument in split_arguments(inside)]
    # Values run up to the first text after the name, which is a pass method or an option's key.
    count = next((n for n, value in enumerate(values) if n and isinstance(value, str)), len(values))
    count = min(count, len(keys))
    options = values[count:]
    if len(options) % 2:
        options.insert(0, "PassMethod")
    attributes = dict.fromkeys(keys, 0.0) | dict(zip(keys, values[:count], strict=False))
    attributes |= dict(zip(options[::2], options[1::2], strict=True))
    if kind == "rbend":
        for end in ("EntranceAngle", "ExitAngle"):
            attributes.setdefault(end, attributes["BendingAngle"] / 2)
    return {**attributes, "Class": name}


def _m_value(text: str) -> Any:
    if text.startswith("["):
        rows = re.sub(r"[\[\],]", " ", text).split(";")
        return np.squeeze(np.array([row.split() for row in rows if row.strip()], float))
    if text.startswith("struct("):
        fields = [_m_value(argument) for argument in split_arguments(text[7:-1])]
        return dict(zip(fields[::2], fields[1::2], strict=True))
    if re.fullmatch(r"'(?:[^']|'')*'", text):
        return text[1:-1].replace("''", "'")
    return evaluate(text.replace("^", "**"), KNOWN_NAMES, {"true": True, "false": False})


def _assemble(
    request: Request, elements: list[Attributes], properties: Attributes | None = None
) -> at.Lattice:
    updated = [_as_pyat_reads(request, dict(element)) for element in elements]
    energies = (element["Energy"] for element in updated if "Energy" in element)
    energy = (properties or {}).get("energy") or next(energies, None)
    for element in updated:
        # Older files have the energy only in some elements, or in none, and pyAT's cavity needs it.
        if "Voltage" in element and "Energy" not in element:
            element["Energy"] = request.beam_energy(energy)
    with _remarks(request):
        return _checked(request, at.load_var(updated, **_with_energy(request, properties or {})))


def _with_energy(request: Request, properties: Attributes) -> Attributes:
    return {**properties, "energy": request.energy} if request.energy else properties


def _as_pyat_reads(request: Request, element: Attributes) -> Attributes:
    """The attributes that give, in pyAT, the element that MATLAB's integrators track."""
    method, name = element.get("PassMethod", ""), element.get("FamName", "")
    if method in RENAMED:
        element["PassMethod"] = RENAMED[method]
    if method.startswith("QuadMPoleFringe"):
        model = 2 if {"fringeIntM0", "fringeIntP0"} <= element.keys() else 1
        element |= {"FringeQuadEntrance": model, "FringeQuadExit": model}
    if np.size(element.get("KickAngle", (0, 0))) == 1:
        element["KickAngle"] = [float(np.ravel(element["KickAngle"])[0]), 0.0]
        if element["KickAngle"][0]:
            request.note("A KickAngle of one number is taken as horizontal.")
    # In pyAT only BendLinearPass reads K when there is a PolynomB too, so K is often out of date.
    if "K" in element and np.size(element.get("PolynomB", ())) > 1:
        gradient = element.pop("K")
        if method == "BendLinearPass":
            element["PolynomB"] = np.array(element["PolynomB"], float)
            element["PolynomB"][1] = gradient
        elif method == "QuadLinearPass" and not np.isclose(gradient, element["PolynomB"][1]):
            remark = f"{request.path}: {K_DIFFERS.format(name)}"
            request.warnings += [remark] * (remark not in request.warnings)
    if method and element["PassMethod"] not in INTEGRATORS and request.ignores(method, name):
        request.omit(method, str(request.path), f"the {method} of {name}", name)
        return {"FamName": name, "Class": "Drift", "Length": element.get("Length", 0.0)}
    return element


@contextmanager
def _remarks(request: Request) -> Iterator[None]:
    """Keep AT's warnings, and name the key to set when it misses the energy."""
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        try:
            yield
        except at.AtError as error:
            if "energy is not defined" in str(error):
                request.beam_energy(None)
            raise
    remarks = (str(remark.message) for remark in seen if remark.category is at.AtWarning)
    request.warnings += (
        f"{request.path}: AT warns: {textwrap.shorten(remark.split('{')[0], 160)}"
        for remark in dict.fromkeys(remarks)
        if not SETTLED.match(remark) and not re.search("Class '.*' does not exist", remark)
    )


def _checked(request: Request, lattice: at.Lattice) -> at.Lattice:
    # Tracking imports each PassMethod as a module, so any other name would run that module.
    for element in lattice:
        if element.PassMethod not in INTEGRATORS:
            raise UserError(
                f"{request.path}: element {element.FamName!r} has PassMethod "
                f"{element.PassMethod!r}, which is not one of AT's integrators. Give it one of "
                "those, or make it a drift by adding the PassMethod to aperture.load.ignore."
            )
    request.beam_energy(lattice.energy)
    return lattice
