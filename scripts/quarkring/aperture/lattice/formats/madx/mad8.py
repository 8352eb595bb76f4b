"""MAD8's statements in MAD-X's words. Planning imports this.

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
_HEAD = re.compile(rf"(?:({NAME})\s*:\s*)?({NAME})\s*,?(.*)", re.DOTALL)


def is_mad8(path: Path) -> bool:
    """`.mad` serves both programs, but only MAD8 ends a definition without a semicolon."""
    if path.suffix.lower() != ".mad":
        return path.suffix.lower() == ".mad8"
    text = re.sub(QUOTED, "''", without_comments(read_text(path)))
    unended = rf"[^&]&[ \t]*$|[^\s;{{}}][ \t]*\n\s*{NAME}[ \t]*:[^=]"
    return ";" not in text or bool(re.search(unended, text, re.MULTILINE))


def statements(path: Path) -> Iterator[Statement]:
    remaining = _translated(path)
    for statement in remaining:
        if re.match(rf"{NAME}: sequence\b", statement.text) and not _value("l", statement):
            body = list(takewhile(lambda each: each.text != "endsequence", remaining))
            length = _sequence_length(statement, body[-1]) if body else "0"
            yield statement._replace(text=f"{statement.text}, l := {length}")
            yield from [*body, Statement(statement.where, "endsequence")]
        else:
            yield statement


def _value(key: str, statement: Statement) -> str:
    found = (re.match(rf"(?i){key}\s*:?=(.*)", part) for part in split_arguments(statement.text))
    return next((each[1].strip() for each in found if each), "")


def _sequence_length(start: Statement, last: Statement) -> str:
    """MAD-X must be told what MAD8 works out: a sequence ends where its last element does."""
    share = {"entry": 1, "exit": 0}.get(_value("refer", start).lower(), 0.5)
    kind = split_arguments(last.text)[0].split(":")[-1].strip()
    return f"({_value('at', last)}) + {share} * ({_value('l', last) or f'{kind}->l'})"


def _translated(path: Path) -> Iterator[Statement]:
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
            if text.strip() and (statement := _translate(location(path, first), text.strip())):
                yield statement
        pending = ""


def _translate(where: str, text: str) -> Statement | None:
    text = re.sub(rf"({NAME})\s*\[\s*({NAME})\s*\]", r"\1->\2", text)
    text = re.sub(r"(?<![\w.])(\d+\.?\d*|\.\d+)[dD]([-+]?\d)", r"\1e\2", text)
    if assignment := re.fullmatch(rf"({NAME}(?:->{NAME})?)\s*:?=(.*)", text):
        return Statement(where, f"{assignment[1]} := {assignment[2]}")
    head = _HEAD.fullmatch(text)
    if head is None or re.search(r":\s*line\s*=", text, re.IGNORECASE):
        # A string on its own is the title.
        return None if re.fullmatch(QUOTED, text) else Statement(where, text)
    label, word, rest = head[1], _in_full(head[2].lower()), head[3].strip()
    arguments = split_arguments(rest)
    if word in ("constant", "parameter"):
        return Statement(where, f"{label} :{rest}")
    if word in UNSUPPORTED and (not label or word in ("subroutine", "lump")):
        return Statement(where, word, "unsupported")
    if word in OUTPUT and not label:
        return None
    if word == "set" and len(arguments) == 2:
        return Statement(where, " = ".join(arguments))
    if word in ("use", "call") and arguments:
        key = "sequence" if word == "use" else "file"
        others = [each for each in arguments[1:] if not each.lower().startswith(("super", "symm"))]
        return Statement(where, ", ".join([word, f"{key}={arguments[0].split('=')[-1]}", *others]))
    start = f"{label}: {word}" if label else word
    return Statement(where, ", ".join([start, *_attributes(word, arguments)]))


def _in_full(word: str) -> str:
    longer = [keyword for keyword in KEYWORDS if len(word) >= 4 and keyword.startswith(word)]
    return longer[0] if len(longer) == 1 else word


def _attributes(kind: str, arguments: list[str]) -> Iterator[str]:
    strengths, tilts = {}, {}
    for argument in arguments:
        key, _, value = (part.strip() for part in argument.replace(":=", "=").partition("="))
        key = key.lower()
        if pole := re.fullmatch(r"k(\d)l", key):
            strengths[int(pole[1])] = value
        elif pole := re.fullmatch(r"t(\d)", key):
            tilts[int(pole[1])] = value or f"pi/{2 * int(pole[1]) + 2}"
        elif key == "tilt" and not value and kind in ORDERS:
            yield f"tilt = pi/{2 * ORDERS[kind] + 2}"
        elif key == "aperture":
            yield f"aperture := {{{value}}}"
        else:
            yield argument if key in TEXT_ATTRIBUTES or not value else f"{key} := {value}"
    if strengths:
        for key, function in (("knl", "cos"), ("ksl", "sin")):
            terms = (
                f"({strengths.get(n, 0)})*{function}(-{n + 1}*({tilts.get(n, 0)}))"
                for n in range(max(strengths) + 1)
            )
            yield f"{key} := {{{', '.join(terms)}}}"
