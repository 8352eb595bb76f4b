"""An Elegant lattice file as the ring that elegant tracks."""

import re
from dataclasses import dataclass, field

import at

from quarkring.aperture.lattice.formats.bend_models import choose_bend_models
from quarkring.aperture.lattice.formats.elegant.convert import (
    BENDS,
    TYPES,
    beam_line,
    bend_model,
)
from quarkring.aperture.lattice.formats.elegant.rpn import Calculator
from quarkring.aperture.lattice.formats.elegant.statements import statements
from quarkring.aperture.lattice.formats.elements import lattice_of
from quarkring.aperture.lattice.formats.lines import Line, elements_of, parse_line
from quarkring.aperture.lattice.formats.request import Definition, Request
from quarkring.aperture.lattice.formats.source import excerpt, split_arguments
from quarkring.aperture.lattice.formats.steps import set_steps
from quarkring.errors import UserError

_NAME = r'(?:"([^"]+)"|([^\s:,"=]+))'
_DEFINITION = re.compile(rf"{_NAME}\s*:\s*{_NAME}\s*[,=]?(.*)")
_USE = re.compile(rf"use\s*[,\s]\s*{_NAME}", re.IGNORECASE)


@dataclass
class _Contents:
    elements: dict[str, Definition] = field(default_factory=dict)
    lines: dict[str, Line] = field(default_factory=dict)
    in_use: str | None = None


def read_elegant(request: Request) -> at.Lattice:
    contents = _parse(request)
    in_use = contents.in_use
    if in_use is None and contents.lines and "ring" not in contents.lines:
        in_use = list(contents.lines)[-1]  # as elegant does
    name = request.choose(list(contents.lines), in_use)
    if not (request.use or contents.in_use) and len(contents.lines) > 1:
        request.note(f"The file has several lines and no USE, and {name.upper()} is taken.")
    members = elements_of(name, contents.lines, contents.elements)
    line = beam_line(request, members)
    request.check_omissions()
    lattice = lattice_of(line, name.upper(), request.beam_energy(None), at.Particle("electron"))
    set_steps(lattice)
    models = {given.name: bend_model(given) for given, _ in members if given.kind in BENDS}
    choose_bend_models(request, lattice, "elegant", models)
    return lattice


def _parse(request: Request) -> _Contents:
    contents, calculator = _Contents(), Calculator()
    texts: dict[str, tuple[str, str]] = {}
    remaining = statements(request.path)
    for where, text in remaining:
        if text.startswith("%"):
            try:
                calculator.run(text[1:])
            except ValueError as error:
                raise UserError(
                    f"{where}: {excerpt(text)} cannot be evaluated at {error}. Define that name "
                    "before it, or write the value in its place."
                ) from error
        elif use := _USE.fullmatch(text):
            contents.in_use = use[1] or use[2]
        elif text.lower() == "title":
            next(remaining, None)
        elif found := _DEFINITION.fullmatch(text):
            name, kind = found[1] or found[2], (found[3] or found[4]).lower()
            first, body = texts.setdefault(name.lower(), (where, text[found.start(5) :]))
            if body != found[5]:
                raise UserError(f"{where}: {name} is already defined at {first}; remove one.")
            if kind == "line":
                contents.lines[name.lower()] = parse_line(where, found[5])
                continue
            attributes = _attributes(where, found[5], calculator)
            if kind not in TYPES and kind in contents.elements:
                parent = contents.elements[kind]
                kind, attributes = parent.kind, {**parent.attributes, **attributes}
            contents.elements[name.lower()] = Definition(name, _type(kind), where, attributes)
        elif not text.lower().startswith("title"):
            raise UserError(
                f"{where}: {excerpt(text)} is not a statement of an Elegant lattice. Fix it, or "
                "check that the file's suffix fits its format."
            )
    return contents


def _attributes(where: str, text: str, calculator: Calculator) -> dict[str, float | str]:
    if text.count('"') % 2 or text.count("(") != text.count(")"):
        raise UserError(f"{where}: a quotation mark or a bracket is never closed; fix the line.")
    attributes = {}
    for argument in split_arguments(text):
        key, equals, value = (part.strip() for part in argument.partition("="))
        if not equals:
            raise UserError(f"{where}: the attribute {excerpt(key)} has no value; give it one.")
        attributes[key.lower()] = calculator.value(value.strip('"'))
    return attributes


def _type(word: str) -> str:
    """elegant accepts a type that is spelt out or cut short, such as MARKER or CSBEN."""
    longer = [kind for kind in TYPES if len(word) >= 4 and kind.startswith(word)]
    fallback = longer[0] if len(longer) == 1 else word
    return max((kind for kind in TYPES if word.startswith(kind)), key=len, default=fallback)
