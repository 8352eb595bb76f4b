"""The files that a lattice file reads. Planning imports this, so it must stay light."""

import re
from pathlib import Path

_CALL = re.compile(
    r"""(?:\bcall\s*,\s*(?:file\w*\s*=)?|#include\s*:)\s*["']?([^"';\n]+?)["']?\s*(?:;|$)""",
    re.I | re.M,
)
_BINARY = (".mat",)


def lattice_files(path: Path) -> list[Path]:
    """A lattice file, and those that it reads through MAD's CALL or Elegant's #INCLUDE."""
    files, seen = [path], {path.resolve()}
    for file in files:
        text = "" if file.suffix.lower() in _BINARY else file.read_text("utf-8", "replace")
        for name in _CALL.findall(text):
            for folder in (path.parent, file.parent):
                if (called := folder / name).is_file() and called.resolve() not in seen:
                    seen.add(called.resolve())
                    files.append(called)
    return files
