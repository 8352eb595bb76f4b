"""The files that users' paths and globs name."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self

from quarkring.errors import UserError


def find_files(key: str, patterns: Iterable[str | os.PathLike[str]]) -> list[str]:
    """The files that match, in order. `key` is the setting or argument to blame."""
    files: list[str] = []
    for pattern in patterns:
        path = Path(os.path.expanduser(pattern))  # noqa: PTH111 - Path's own raises on ~nobody
        if path.is_dir():
            raise UserError(f"{key}: {pattern} is a folder; name its files, as in {path / '*'}.")
        found = sorted(match for match in _matches(str(path)) if Path(match).is_file())
        if not found:
            raise UserError(f"{key}: no file matches {pattern}; paths start in {Path.cwd()}.")
        files += map(os.path.normpath, found)
    return files


def is_pattern(feature: str) -> bool:
    """Whether an entry of `tagging.features` may stand for several columns."""
    return feature.strip().lower() == "all" or bool(set(feature) & set("*?["))


class EventSource(NamedTuple):
    """An event file and, if it is written as `file.root:tree`, the tree to read."""

    path: str
    tree: str | None = None

    @classmethod
    def parse(cls, text: str | os.PathLike[str]) -> Self:
        """A colon that is part of the name of a file, or of a glob that matches, stays in it."""
        text = os.path.expanduser(text)  # noqa: PTH111
        path, _, tree = text.rpartition(":")
        if path and tree and not _matches(text) and any(map(os.path.isfile, _matches(path))):
            return cls(path, tree)
        return cls(text)

    def __str__(self) -> str:
        return f"{self.path}:{self.tree}" if self.tree else self.path


def find_events(key: str, patterns: Iterable[str | os.PathLike[str]]) -> list[EventSource]:
    """As `find_files`, where a pattern may end in `:tree`."""
    return [
        EventSource(file, tree)
        for pattern, tree in map(EventSource.parse, patterns)
        for file in find_files(key, [pattern])
    ]


def _matches(pattern: str) -> list[str]:
    return [pattern] if os.path.exists(pattern) else glob.glob(pattern, recursive=True)  # noqa: PTH110, PTH207
