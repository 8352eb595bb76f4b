"""The files that a config names."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from quarkring.paths import find_files
from quarkring.workflow.digests import checksum


def find_function(key: str, name: str, options: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The file of `my_maps.py:my_circuit`, and settings that change when it is edited."""
    path, _, function = name.rpartition(":")
    file = find_files(key, [path])[0]
    return file, {
        "file": file,
        "function": function,
        "options": dict(options),
        "checksum": checksum(Path(file)),
    }


def lattice_names(files: Sequence[str]) -> dict[str, str]:
    """Stems or, where those collide, the part of the path that tells the files apart."""
    files = list(dict.fromkeys(files))
    whole = [Path(file).absolute() for file in files]
    common = os.path.commonpath([path.parent for path in whole])
    stems = Counter(path.stem for path in whole)
    return {
        path.stem if stems[path.stem] == 1 else str(path.relative_to(common)): file
        for path, file in zip(whole, files, strict=True)
    }


def stamp(path: str) -> list[int]:
    """Changes when the file does, even for one of an older date, and costs no reading."""
    status = Path(path).stat()
    return [status.st_size, status.st_mtime_ns]


def by_stem(files: Sequence[str]) -> dict[str, str]:
    """A name for each file: its stem, with its place in the list where stems collide."""
    counts = Counter(Path(file).stem for file in files)
    named: dict[str, str] = {}
    for index, file in enumerate(files):
        name = Path(file).stem
        while counts[name] > (name == Path(file).stem) or name in named:
            name = f"{name}-{index}"
        named[name] = file
    return named
