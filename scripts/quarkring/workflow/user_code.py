"""The files on which a user's circuit depends.

Planning finds them from the source, without running it. The job that does run it then refuses any
other file that it turns out to read, so no change can go unseen.
"""

import os
import sys
import sysconfig
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import util
from inspect import currentframe
from pathlib import Path
from traceback import walk_stack
from typing import Any

from quarkring.errors import UserError
from quarkring.workflow.code import LIBRARY, Code, distribution_versions, module_files
from quarkring.workflow.digests import parsed_python

_SYSTEM_FOLDERS = ("/dev", "/etc", "/proc", "/sys", "/usr", sysconfig.get_path("stdlib"))


def user_code(file: Path, options: Any) -> Code:
    """A user's Python file, the modules that it imports, and the files that any of them names.

    Each text in the code or in `options` is tried as a file, as a folder and as a module. That
    covers `numpy.load("angles.npy")`, `sys.path.insert` and `import_module`. The computed parts of
    an f-string match any name.
    """
    files, libraries = [file], set[str]()
    folders, texts = [file.parent, Path()], list(_texts(options))
    for source in files:
        if source.suffix != ".py":
            continue
        parsed = parsed_python(source)
        folders += [] if source.parent in folders else [source.parent]
        texts += parsed["texts"]
        folders += [
            path for path in _named(texts, folders) if path.is_dir() and path not in folders
        ]
        modules = [text.strip(".").replace(".", "/") + ".py" for text in texts]
        found = [path for path in _named(texts + modules, folders) if path.is_file()]
        found += [init for path in found if (init := path.with_name("__init__.py")).is_file()]
        for module in parsed["imports"]:
            own = _user_module(module, source, folders)
            found += own
            libraries.update([] if own else [module.partition(".")[0]])
        known, texts = {path.resolve() for path in files}, []
        files += {path.resolve(): path for path in found if path.resolve() not in known}.values()
    return Code(files, sorted(libraries - {""}))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif isinstance(value, str):
        yield value


def _named(texts: Iterable[str], folders: Collection[Path]) -> list[Path]:
    """What exists of these paths and patterns, from each of the folders."""
    found: list[Path] = []
    # A pattern with no letters of its own would match every file.
    for text in filter(lambda text: any(map(str.isalnum, text.removesuffix(".py"))), texts):
        for path in (folder / text for folder in folders):
            with suppress(OSError, ValueError):  # most texts are no path at all
                found += (
                    sorted(path.parent.glob(path.name)) if "*" in text else [path] * path.exists()
                )
    return found


def _user_module(module: str, importer: Path, folders: list[Path]) -> list[Path]:
    """The files of a module that is no installed library: beside the file, or on the path."""
    name = module.lstrip(".")
    if level := len(module) - len(name):
        return module_files(name, importer.absolute().parents[level - 1])
    top = name.partition(".")[0]
    if top not in sys.stdlib_module_names and top != "__main__" and (spec := util.find_spec(top)):
        places = map(Path, spec.submodule_search_locations or [spec.origin or ""])
        folders = folders + [place.parent for place in places if not _is_installed(place)]
    return [file for folder in folders for file in module_files(name, folder)]


def _is_installed(path: Path) -> bool:
    """Whether a file belongs to the system, to a library or to their settings, and not the user."""
    in_packages = not {"site-packages", "dist-packages", "__pycache__"}.isdisjoint(path.parts)
    in_settings = path.is_relative_to(Path.home()) and str(path.relative_to(Path.home()))[0] == "."
    return in_packages or in_settings or any(map(path.is_relative_to, _SYSTEM_FOLDERS))


@contextmanager
def reading_only(watched: Collection[str]) -> Iterator[None]:
    """Refuse afterwards if the code in these files has read or imported a file of the user's that
    is not among them."""
    known, loaded = {Path(file).resolve() for file in watched}, set(sys.modules)
    read, written = set[str](), set[str]()

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and sources and isinstance(arguments[0], str | os.PathLike):
            callers = {frame.f_code.co_filename for frame, _ in walk_stack(currentframe())}
            if not sources.isdisjoint(map(real_path, callers)):
                writes = arguments[2] & (os.O_WRONLY | os.O_RDWR)
                (written if writes else read).add(os.path.realpath(arguments[0]))

    sources, real_path = set(map(str, known)), cache(os.path.realpath)
    sys.addaudithook(on_event)
    try:
        yield
    finally:
        sources.clear()  # a hook cannot be removed
    for name in sys.modules.keys() - loaded:
        file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
        if file and not _is_installed(Path(file)) and not distribution_versions(name.split(".")[0]):
            read.add(os.path.realpath(file))
    for path in map(Path, sorted(read - written)):
        ours = path.is_relative_to(LIBRARY.resolve())
        if path.is_file() and not (path in known or ours or _is_installed(path)):
            raise UserError(
                f"Your circuit reads {path}, which cannot be found from its source, so a change to "
                "that file would rerun nothing. Write its path as plain text in your file or in "
                "the model's options."
            )
