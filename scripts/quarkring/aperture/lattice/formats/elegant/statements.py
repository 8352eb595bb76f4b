"""An Elegant file as statements with their line numbers. Planning imports this."""

import re
from collections.abc import Iterator
from pathlib import Path

from quarkring.aperture.lattice.formats.source import find_included, location, read_text
from quarkring.errors import UserError

INCLUDE = re.compile(r'^\s*#include\s*:?\s*"?([^"!\n]*[^"!\s])', re.IGNORECASE | re.MULTILINE)


def statements(path: Path, within: tuple[Path, ...] = ()) -> Iterator[tuple[str, str]]:
    """Where each statement starts and its text, through every #INCLUDE and up to a RETURN."""
    for where, text in _joined(path):
        if include := INCLUDE.match(text):
            folders = [file.parent for file in (*within[:1], path)]
            included = find_included(include[1], folders)
            if included is None:
                raise UserError(
                    f"{where}: there is no file {include[1]!r} in {folders[0]}. Put it there, or "
                    "correct its name."
                )
            if any(included.samefile(file) for file in (*within, path)):
                raise UserError(f"{where}: {include[1]} includes itself; remove this line.")
            yield from statements(included, (*within, path))
        elif text.lower() == "return":
            return
        else:
            yield where, text


def _joined(path: Path) -> Iterator[tuple[str, str]]:
    pending, first = "", 0
    for number, line in enumerate(read_text(path).split("\n"), 1):
        code = re.sub(r'("[^"]*")|!.*', lambda hit: hit[1] or "", line).strip()
        if not code:
            continue
        first = first if pending else number
        pending += code.removesuffix("&")
        if not code.endswith(("&", ",")):
            yield location(path, first), pending.rstrip("; \t")
            pending = ""
    if pending:
        yield location(path, first), pending
