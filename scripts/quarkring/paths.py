"""The files that users' paths and globs name."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from quarkring.errors import UserError


def find_files(key: str, patterns: Iterable[str | os.PathLike[str]]) -> list[str]:
    """The files that match, in order. `key` is the setting or argument to blame."""
    files: list[str] = []
    for pattern in patterns:
        path = Path(os.path.expanduser(pattern))  # noqa: PTH111 - Path's own raises on ~nobody
        if path.is_dir():
            raise UserError(f"{key}: {pattern} is a folder; name its files, as in {path / '*'}.")
        matches = [str(path)] if path.exists() else glob.glob(str(path), recursive=True)  # noqa: PTH207
        found = sorted(match for match in matches if Path(match).is_file())
        if not found:
            raise UserError(f"{key}: no file matches {pattern}; paths start in {Path.cwd()}.")
        files += map(os.path.normpath, found)
    return files
