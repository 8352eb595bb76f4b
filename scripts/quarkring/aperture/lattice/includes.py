"""The files that a lattice file reads. Planning imports this, so it must stay light."""

import glob
import re
from collections.abc import Iterator
from pathlib import Path

from quarkring.aperture.lattice.formats.elegant.statements import INCLUDE
from quarkring.aperture.lattice.formats.madx.commands import READ
from quarkring.aperture.lattice.formats.madx.script import NAME, without_comments
from quarkring.aperture.lattice.formats.source import (
    MAD_SUFFIXES,
    QUOTED,
    find_included,
    read_text,
)

# A command that reads, any attributes before the file's, and the file's name.
_MAD_READ = re.compile(
    rf"\b(chdir|call|sxfread|{'|'.join(READ)})\b[\s,&]+(?:[^;]{{0,200}}?\b(?:file\w*|dir)\s*:?=[\s&]*)?"
    rf"({QUOTED}|[^\s,;]+)",
    re.IGNORECASE,
)
_MACRO_ARGUMENTS = re.compile(r"\(([^()]*)\)\s*:\s*macro\b", re.IGNORECASE)


def lattice_files(path: Path) -> list[Path]:
    """A lattice file, and all that it may read, whichever of its branches run."""
    suffix = path.suffix.lower()
    if suffix not in (*MAD_SUFFIXES, ".lte"):
        return [path]
    files, folders = {path.resolve(): path}, [path.parent]
    unread = [path]
    while unread:
        file = unread.pop(0)
        for found in (_included if suffix == ".lte" else _read_by_mad)(file, folders):
            if found.resolve() not in files:
                files[found.resolve()] = found
                unread.append(found)
    return list(files.values())


def names_read(path: Path) -> set[str]:
    """The names, without folders, that a MAD job reads, which may be of files that it writes."""
    texts = (without_comments(read_text(file)) for file in lattice_files(path))
    names = (name.strip("\"'") for text in texts for _, name in _MAD_READ.findall(text))
    return {Path(name).name.lower() for name in names}


def _included(file: Path, folders: list[Path]) -> Iterator[Path]:
    for name in INCLUDE.findall(read_text(file)):
        if found := find_included(name, (*folders, file.parent)):
            yield found


def _read_by_mad(file: Path, folders: list[Path]) -> Iterator[Path]:
    """Adds to `folders` each one that a CHDIR may lead to."""
    text = without_comments(read_text(file))
    # A macro's arguments may stand for any part of a file's name.
    arguments = re.findall(NAME, " ".join(_MACRO_ARGUMENTS.findall(text)))
    variable = "|".join(map(re.escape, sorted(arguments, key=len, reverse=True)))
    for command, quoted in _MAD_READ.findall(text):
        name = quoted.strip("\"'")
        if command.lower() == "chdir":
            reached = [(folder / name).resolve() for folder in folders]
            folders += [folder for folder in reached if folder.is_dir() and folder not in folders]
            continue
        for folder in (*folders, file.parent):
            if found := find_included(name, [folder]):
                yield found
            elif variable and len(parts := re.split(variable, name, flags=re.IGNORECASE)) > 1:
                matches = glob.glob("*".join(map(glob.escape, parts)), root_dir=folder)  # noqa: PTH207
                yield from filter(Path.is_file, (folder / match for match in sorted(matches)))
