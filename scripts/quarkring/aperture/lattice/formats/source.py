"""The text of a lattice file, and how messages point into it. Planning imports this."""

import re
from collections.abc import Iterable
from pathlib import Path

from quarkring.errors import UserError

LARGEST_FILE = 500_000_000  # bytes
MAD_SUFFIXES = (".seq", ".madx", ".mad", ".mad8")
QUOTED = r""""[^"]*"|'[^']*'"""


def read_text(path: Path) -> str:
    if path.stat().st_size > LARGEST_FILE:
        raise UserError(
            f"{path} is larger than {LARGEST_FILE // 10**6} MB; check that it is a lattice file."
        )
    return path.read_text(encoding="utf-8-sig", errors="replace")


def location(path: Path, line: int) -> str:
    return f"{path}, line {line}"


def excerpt(text: str) -> str:
    """The start of a statement, on one line and in quotes."""
    text = " ".join(text.split())
    return repr(text if len(text) <= 70 else text[:69] + "…")


def find_included(name: str, folders: Iterable[Path]) -> Path | None:
    """The file that a lattice means by a name. MAD-X puts an unquoted name in lower case."""
    candidates = (folder / spelt for folder in folders for spelt in (name, name.lower()))
    return next((path for path in candidates if path.is_file()), None)


def split_arguments(text: str) -> list[str]:
    """The parts between those commas that lie outside quotes and brackets."""
    parts, start, depth = [], 0, 0
    for token in re.finditer(QUOTED + r"|[(\[{}\]),]", text):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if token[0] == "," and depth == 0:
            parts.append(text[start : token.start()])
            start = token.end()
    return [part.strip() for part in [*parts, text[start:]] if part.strip()]
