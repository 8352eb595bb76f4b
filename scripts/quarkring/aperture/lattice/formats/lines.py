"""Beam lines, as MAD, Elegant and Tracy write them: `(a, 2*b, -c, 3*(d, e))`."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from quarkring.aperture.lattice.formats.request import Definition
from quarkring.aperture.lattice.formats.source import excerpt
from quarkring.errors import UserError

MOST_ELEMENTS = 500_000
DEEPEST_NESTING = 100
_TOKEN = re.compile(r'"[^"]*"|[-*(),]|[^\s*(),"]+')


class Member(NamedTuple):
    repeats: int
    reflected: bool
    content: str | tuple[Member, ...]  # a name in lower case, or a group in brackets


class Line(NamedTuple):
    where: str
    members: tuple[Member, ...]


def parse_line(where: str, text: str, counts: Mapping[str, float] | None = None) -> Line:
    """`counts` are the variables that may stand before a `*`."""
    groups: list[list[Member]] = [[]]
    prefixes: list[tuple[int, bool]] = []
    repeats, reflected = 1, False
    tokens = _TOKEN.findall(text.lower())
    for token, following in zip(tokens, [*tokens, ""][1:], strict=True):
        if following == "*":
            count = float(token) if token.isdecimal() else (counts or {}).get(token, -1.0)
            if count < 0 or not count.is_integer():
                raise UserError(f"{where}: {excerpt(token)} before * must be a whole number.")
            repeats *= int(count)
        elif token == "-":
            reflected = not reflected
        elif token == ")":
            if not prefixes:
                raise UserError(f"{where}: a bracket is closed but never opened; fix the line.")
            group = tuple(groups.pop())
            groups[-1].append(Member(*prefixes.pop(), group))
        elif token not in ("*", ","):
            if token == "(":
                prefixes.append((repeats, reflected))
                groups.append([])
            else:
                groups[-1].append(Member(repeats, reflected, token.strip('"')))
            repeats, reflected = 1, False
    if prefixes:
        raise UserError(f"{where}: a bracket is never closed; fix the line.")
    return Line(where, tuple(groups[0]))


def check_size(name: str, lines: Mapping[str, Line]) -> None:
    """Refuse a line that never ends or is too long, without expanding it."""
    sizes: dict[str, int] = {}

    def size(content: str | tuple[Member, ...], within: tuple[str, ...], depth: int) -> int:
        if depth > 2 * DEEPEST_NESTING:
            raise UserError(
                f"{lines[name].where}: the line {name} nests more than {DEEPEST_NESTING} lines "
                "inside each other; write it with fewer."
            )
        if not isinstance(content, str):
            return sum(part.repeats * size(part.content, within, depth + 1) for part in content)
        if content in within:
            chain = " → ".join([*within[within.index(content) :], content])
            raise UserError(
                f"{lines[content].where}: the line {content} contains itself ({chain}), so it "
                "never ends. Give one of these lines another name."
            )
        if content in lines and content not in sizes:
            # An empty line counts as one, since repeating it takes time too.
            sizes[content] = size(lines[content].members, (*within, content), depth + 1) or 1
        return sizes.get(content, 1)

    if size(name, (), 0) > MOST_ELEMENTS:
        raise too_many_elements(lines[name].where, f"the line {name}")


def too_many_elements(where: str, what: str) -> UserError:
    return UserError(
        f"{where}: {what} expands to more than {MOST_ELEMENTS:,} elements, which is the limit. "
        "Check its repetitions."
    )


def elements_of(
    name: str, lines: Mapping[str, Line], elements: Mapping[str, Definition]
) -> list[tuple[Definition, bool]]:
    """The elements of a line in order, and for each whether it is passed backwards."""
    check_size(name, lines)

    def walk(line: Line, backwards: bool) -> list[tuple[Definition, bool]]:
        found = []
        for repeats, reflected, content in line.members[:: -1 if backwards else 1]:
            flipped = backwards != reflected
            if not repeats:
                continue
            if not isinstance(content, str):
                found += walk(Line(line.where, content), flipped) * repeats
            elif content in lines:
                found += walk(lines[content], flipped) * repeats
            elif content in elements:
                found += [(elements[content], flipped)] * repeats
            else:
                raise UserError(
                    f"{line.where}: the line holds {content}, which the file does not define. "
                    "Define it, or correct its name."
                )
        return found

    return walk(lines[name], False)
