"""MAD8's statements in MAD-X's words.

In MAD8 a statement ends with its line, every expression is deferred, and keywords may be cut short.
"""

import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from quarkring.aperture.lattice.formats.madx.script import NAME, Statement, without_comments
from quarkring.aperture.lattice.formats.source import (
    QUOTED,
    location,
    read_text,
    split_arguments,
)
from quarkring.errors import UserError

_KEYWORDS = """
    drift sbend rbend quadrupole sextupole octupole multipole solenoid hkicker vkicker kicker
    rfcavity elseparator hmonitor vmonitor monitor instrument marker ecollimator rcollimator
    srotation yrotation beambeam matrix sequence endsequence constant parameter return beam
"""
_OUTPUT = """
    title option select print twiss survey optics plot setplot show value save help assign archive
    envelope emit normal harmon hchromaticity hresonance hfunctions endharm static dynamic
    track start run observe endtrack tsave ibs eprint esave table string push endtable split
"""
# These change the ring, in a syntax or with a meaning that MAD-X does not share.
_UNSUPPORTED = """
    match cell endmatch vary constraint weight lmdif migrad simplex fix couple level rmatrix htune
    hvary hcell ealign efield efcomp eopt correct micado getkick seqedit install move remove cycle
    reflect replace endedit do enddo store endstore subroutine endsubroutine callsubroutine
    increment poolload lump bmpm
"""
KEYWORDS, OUTPUT, UNSUPPORTED = (words.split() for words in (_KEYWORDS, _OUTPUT, _UNSUPPORTED))
TEXT_ATTRIBUTES = ("type", "particle", "refer", "from", "sequence", "bunched", "radiate")
# The order of a magnet's field, which decides the angle of a TILT that has no value.
ORDERS = {"sbend": 0, "rbend": 0, "quadrupole": 1, "sextupole": 2, "octupole": 3}
POLES = tuple(key for n in range(10) for key in (f"k{n}l", f"t{n}"))
_MIRRORED = re.compile(r"symm(?:\s*=\s*\.?(?:t|true|yes|on)\.?)?", re.IGNORECASE)
_HEAD = re.compile(rf"(?:({NAME})\s*:\s*)?({NAME})\s*,?(.*)", re.DOTALL)


def is_mad8(path: Path) -> bool:
    """`.mad` serves both programs, but only MAD8 ends a definition without a semicolon."""
    if path.suffix.lower() != ".mad":
        return path.suffix.lower() == ".mad8"
    text = re.sub(QUOTED, "''", without_comments(read_text(path)))
    unended = rf"[^&]&[ \t]*$|[^\s;{{}}][ \t]*\n\s*{NAME}[ \t]*:[^=]"
    return ";" not in text or bool(re.search(unended, text, re.MULTILINE))


class Translator:
    """One job's files. It remembers each element's type, which decides what its attributes mean."""

    def __init__(self) -> None:
        self.kinds: dict[str, str] = {}

    def statements(self, path: Path) -> Iterator[Statement]:
        remaining = (each for where, text in _joined(path) for each in self.translate(where, text))
        for statement in remaining:
            if re.match(rf"{NAME}: sequence\b", statement.text) and not _value("l", statement):
                body = list(takewhile(lambda each: each.text != "endsequence", remaining))
                length = _sequence_length(statement, body[-1]) if body else "0"
                yield statement._replace(text=f"{statement.text}, l := {length}")
                yield from [*body, Statement(statement.where, "endsequence")]
            else:
                yield statement

    def translate(self, where: str, text: str) -> list[Statement]:
        text = re.sub(rf"({NAME})\s*\[\s*({NAME})\s*\]", _reference, text)
        text = re.sub(r"(?<![\w.])(\d+\.?\d*|\.\d+)[dD]([-+]?\d)", r"\1e\2", text)
        if assignment := re.fullmatch(rf"({NAME}(?:->{NAME})?)\s*:?=(.*)", text):
            return [Statement(where, f"{assignment[1]} := {assignment[2]}")]
        head = _HEAD.fullmatch(text)
        if head is None or re.search(r":\s*line\s*=", text, re.IGNORECASE):
            # A string on its own is the title.
            return [] if re.fullmatch(QUOTED, text) else [Statement(where, text)]
        label, word, rest = head[1], head[2].lower(), head[3].strip()
        arguments = split_arguments(rest)
        if word not in self.kinds:
            word = _in_full(word)
            if word in ("constant", "parameter"):
                return [Statement(where, f"{label} :{rest}")]
            if word in UNSUPPORTED and (not label or word in ("subroutine", "lump")):
                return [Statement(where, word, "unsupported")]
            if word in OUTPUT and not label:
                return []
            if word == "set" and len(arguments) == 2:
                return [Statement(where, " = ".join(arguments))]
            if word in ("use", "call") and arguments:
                return [Statement(where, _use_or_call(where, word, arguments))]
        return [Statement(where, each) for each in self.definition(label, word, arguments)]

    def definition(self, label: str | None, word: str, arguments: list[str]) -> Iterator[str]:
        """An element, after the variables that hold its KnL and Tn if it is a multipole."""
        kind, name = self.kinds.get(word, word), (label or word).lower()
        attributes: list[str] = []
        poles = {}
        if label:
            self.kinds[name] = kind
            if kind == "multipole":
                attributes += _series(name)
                poles = {key: "0" if word == kind else _pole(word, key) for key in POLES}
        for argument in arguments:
            key, _, value = (part.strip() for part in argument.replace(":=", "=").partition("="))
            key = key.lower()
            if key in POLES and kind == "multipole":
                poles[key] = value or f"pi/{2 * int(key[1]) + 2}"
            elif key == "tilt" and not value and kind in ORDERS:
                attributes.append(f"tilt = pi/{2 * ORDERS[kind] + 2}")
            elif key == "aperture":
                attributes.append(f"aperture := {{{value}}}")
            else:
                as_it_is = key in TEXT_ATTRIBUTES or not value
                attributes.append(argument if as_it_is else f"{key} := {value}")
        yield from (f"{_pole(name, key)} := {value}" for key, value in poles.items())
        if label or attributes or not poles:
            yield ", ".join([f"{label}: {word}" if label else word, *attributes])


def _value(key: str, statement: Statement) -> str:
    found = (re.match(rf"(?i){key}\s*:?=(.*)", part) for part in split_arguments(statement.text))
    return next((each[1].strip() for each in found if each), "")


def _sequence_length(start: Statement, last: Statement) -> str:
    """MAD-X must be told what MAD8 works out: a sequence ends where its last element does."""
    share = {"entry": 1, "exit": 0}.get(_value("refer", start).lower(), 0.5)
    kind = split_arguments(last.text)[0].split(":")[-1].strip()
    return f"({_value('at', last)}) + {share} * ({_value('l', last) or f'{kind}->l'})"


def _joined(path: Path) -> Iterator[tuple[str, str]]:
    """Where each statement starts, and its text."""
    pending, first, commented = "", 0, 0
    for number, line in enumerate([*read_text(path).split("\n"), ""], 1):
        word = line.split("!")[0].strip().rstrip(";").lower()
        if commented or word == "comment":
            commented += (word == "comment") - (word == "endcomment")
            continue
        code, *continued = re.split(r"&(?=[^\"']*$)", without_comments(line), maxsplit=1)
        first = first if pending else number
        pending += code + " " * bool(continued)
        if continued or (line.strip() and not code.strip()):
            continue
        for text in re.findall(rf"(?:{QUOTED}|[^;])+", pending):
            if text.strip():
                yield location(path, first), text.strip()
        pending = ""


def _in_full(word: str) -> str:
    known = {*KEYWORDS, *OUTPUT, *UNSUPPORTED}
    longer = [keyword for keyword in known if len(word) >= 4 and keyword.startswith(word)]
    # Of a type of element and a command that start alike, the type is meant.
    longer = [keyword for keyword in longer if keyword in KEYWORDS] or longer
    return longer[0] if len(longer) == 1 and word not in ("call", *known) else word


def _use_or_call(where: str, word: str, arguments: list[str]) -> str:
    first, *others = arguments
    if word == "use" and any(map(_MIRRORED.fullmatch, others)):
        raise UserError(
            f"{where}: a USE with SYMM cannot be loaded. Write the whole period as a line, with "
            "E1 and E2 swapped in the mirrored bends, and USE it without SYMM."
        )
    # The total bend gives the number of periods.
    others = [each for each in others if not each.lower().startswith(("supe", "symm"))]
    key = "sequence" if word == "use" else "file"
    return ", ".join([word, f"{key}={first.split('=')[-1]}", *others])


def _pole(element: str, key: str) -> str:
    """MAD-X's multipole has no KnL or Tn, so each is kept in a variable."""
    return f"{element}..{key}"


def _reference(hit: re.Match[str]) -> str:
    element, key = hit.groups()
    return _pole(element, key) if key.lower() in POLES else f"{element}->{key}"


def _series(element: str) -> Iterator[str]:
    for key, function in (("knl", "cos"), ("ksl", "sin")):
        terms = (
            f"{_pole(element, f'k{n}l')}*{function}(-{n + 1}*{_pole(element, f't{n}')})"
            for n in range(10)
        )
        yield f"{key} := {{{', '.join(terms)}}}"
