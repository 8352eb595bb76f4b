"""A MAD-X file as statements with their line numbers. Planning imports this."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from quarkring.aperture.lattice.formats.source import QUOTED, excerpt, location, read_text
from quarkring.errors import UserError

NAME = r"[A-Za-z][A-Za-z0-9_.$]*"
DEEPEST_BLOCK = 50
_COMMENT = re.compile(rf"({QUOTED})|/\*.*?(?:\*/|\Z)|(?:!|//)[^\n]*", re.DOTALL)
_BLANK = re.compile(r"[\s;]*")
_BLOCK = re.compile(r"(?:(if|else\s*if|while)\s*(\([^{};:]*\))|else)\s*\{", re.IGNORECASE)
_MACRO = re.compile(rf"{NAME}\s*(?:\([^()]*\))?\s*:\s*macro\s*=?\s*\{{", re.IGNORECASE)
_PUNCTUATION = re.compile(rf"""{QUOTED}|[;{{}}"']""")

Kind = Literal["plain", "if", "elseif", "else", "while", "macro", "unfinished", "unsupported"]


class Statement(NamedTuple):
    where: str
    text: str  # without its semicolon; of a block, the condition
    kind: Kind = "plain"
    body: tuple[Statement, ...] = ()


def without_comments(text: str) -> str:
    return _COMMENT.sub(lambda hit: hit[1] or " " + "\n" * hit[0].count("\n"), text)


def statements(path: Path) -> Iterator[Statement]:
    """They are parsed on demand, since any text may follow a STOP or a RETURN."""
    return _Parser(path).block(0)


class _Parser:
    def __init__(self, path: Path) -> None:
        self.path, self.text = path, without_comments(read_text(path))
        self.position, self.line = 0, 1

    def advance(self, position: int) -> None:
        self.line += self.text.count("\n", self.position, position)
        self.position = position

    def block(self, depth: int) -> Iterator[Statement]:
        opened = location(self.path, self.line)
        if depth > DEEPEST_BLOCK:
            raise UserError(f"{opened}: more than {DEEPEST_BLOCK} blocks are nested; use fewer.")
        while True:
            if blank := _BLANK.match(self.text, self.position):
                self.advance(blank.end())
            where = location(self.path, self.line)
            if self.position == len(self.text):
                if depth:
                    raise UserError(f"{opened}: a brace is never closed; add the }}.")
                return
            if self.text[self.position] == "}":
                if not depth:
                    raise UserError(f"{where}: a brace is closed but never opened; remove it.")
                self.advance(self.position + 1)
                return
            if head := _BLOCK.match(self.text, self.position):
                self.advance(head.end())
                word = (head[1] or "").lower()
                kinds: dict[str, Kind] = {"if": "if", "while": "while", "": "else"}
                body = tuple(self.block(depth + 1))
                yield Statement(where, head[2] or "", kinds.get(word, "elseif"), body)
            else:
                yield self.statement(where)

    def statement(self, where: str) -> Statement:
        start, depth = self.position, 0
        macro = _MACRO.match(self.text, start)
        end: int = len(self.text)
        kind: Kind = "unfinished"
        for mark in _PUNCTUATION.finditer(self.text, start):
            depth += (mark[0] == "{") - (mark[0] == "}")
            if mark[0] in ("'", '"'):
                begun = excerpt(self.text[start : mark.end() + 20])
                raise UserError(f"{where}: a quotation mark in {begun} is never closed.")
            if macro and mark[0] == "}" and depth == 0:
                end, kind = mark.end(), "macro"
                break
            if not macro and (mark[0] == ";" or depth < 0):
                end, kind = mark.start(), "unfinished" if depth < 0 else "plain"
                break
        if depth > 0:
            raise UserError(f"{where}: a brace is never closed; add the }}.")
        self.advance(end)
        return Statement(where, self.text[start:end].strip(), kind)
