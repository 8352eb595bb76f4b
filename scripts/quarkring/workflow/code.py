"""The code that a job runs: its source files and libraries, found without importing them."""

import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import util
from pathlib import Path
from typing import Any, NamedTuple

from quarkring.errors import UserError
from quarkring.workflow.digests import parsed_python

LIBRARY = Path(__file__).parents[1]
# These find and start the code of a job, and change no result. A new kind of model, or a new public
# name, therefore reruns nothing.
_UNTRACKED = {LIBRARY / name for name in ("__init__.py", "registry.py", "workflow/job.py")}
# Upgrading these changes no number or figure. Every other library that a job imports counts.
_NOT_NUMERICAL = {
    "filelock",
    "pydantic",
    "pydantic_core",
    "snakemake",
    "threadpoolctl",
    "tqdm",
    "yaml",
}
# The distributions behind a module, where they are not just the one of its name.
_DISTRIBUTIONS = {
    "at": ("accelerator-toolbox", "numpy", "scipy"),
    "numba": ("numba", "llvmlite", "numpy"),
    "pandas": ("pandas", "numpy", "pyarrow"),
    "qiskit": ("qiskit", "numpy", "scipy"),
    "sklearn": ("scikit-learn", "numpy", "scipy"),
    "thewalrus": ("thewalrus", "numpy", "scipy"),
}


class Code(NamedTuple):
    files: list[Path]
    libraries: list[str]  # the top-level modules from installed distributions


def _module_files(module: str, folder: Path) -> list[Path]:
    """The files that importing a dotted name from `folder` runs, from the outermost package in."""
    files: list[Path] = []
    for part in module.split("."):
        folder = folder / part
        if part == "*":  # `__all__` may name any module of the package
            return files + sorted(folder.parent.glob("*.py"))
        files += [f for f in (folder / "__init__.py", folder.parent / f"{part}.py") if f.is_file()]
    return files


class LibraryCode:
    """Follows imports through the library. It remembers the files, so it serves one plan."""

    def __init__(self) -> None:
        self._imports: dict[Path, Code] = {}

    def of(self, script: Path, modules: Iterable[str]) -> Code:
        """A rule's script, some modules that it imports by name, and all that those import."""
        files = [script, *self._resolve(modules).files]
        seen, libraries = set(files), set()
        for file in files:
            if file not in self._imports:
                self._imports[file] = self._resolve(parsed_python(file)["imports"])
            files += [other for other in self._imports[file].files if other not in seen]
            seen.update(self._imports[file].files)
            libraries.update(self._imports[file].libraries)
        return Code(sorted(seen), sorted(libraries))

    def _resolve(self, modules: Iterable[str]) -> Code:
        files, libraries = set[Path](), set[str]()
        for module in modules:
            top = module.partition(".")[0]
            if top == LIBRARY.name:
                files.update(_module_files(module, LIBRARY.parent))
            else:
                libraries.add(top)
        return Code(sorted(files - _UNTRACKED), sorted(libraries))


def user_code(file: Path, options: Any) -> Code:
    """A user's Python file, the modules that it imports, and the files that any of them names.

    Each text in the code or in `options` is tried as a file, as a folder of modules and as a
    module, which covers `numpy.load("angles.npy")`, `sys.path.insert` and `import_module`.
    """
    files, libraries = [file], set[str]()
    folders, texts = [file.parent], list(_texts(options))
    for source in files:
        parsed = parsed_python(source) if source.suffix == ".py" else {"imports": [], "texts": []}
        texts += [text for text in parsed["texts"] if 0 < len(text.encode(errors="replace")) < 255]
        named = [
            base / text for text in texts if "\0" not in text for base in (Path(), source.parent)
        ]
        folders += [path for path in named if path.is_dir() and path not in folders]
        found = [path for path in named if path.is_file()]
        for text in filter(lambda text: text.replace(".", "_").isidentifier(), texts):
            found += [each for folder in folders for each in _module_files(text.strip("."), folder)]
        for module in parsed["imports"]:
            own = _user_module(module, source, folders)
            found += own
            libraries.update([] if own else [module.partition(".")[0]])
        known, texts = {path.resolve() for path in files}, []
        files += {path.resolve(): path for path in found if path.resolve() not in known}.values()
    return Code(files, sorted(libraries - {""}))


def _user_module(module: str, importer: Path, folders: list[Path]) -> list[Path]:
    """The files of a module that is no installed library: beside the file, or on the path."""
    name = module.lstrip(".")
    if level := len(module) - len(name):
        return _module_files(name, importer.absolute().parents[level - 1])
    top = name.partition(".")[0]
    if top not in sys.stdlib_module_names and top != "__main__" and (spec := util.find_spec(top)):
        places = map(Path, spec.submodule_search_locations or [spec.origin or ""])
        folders = folders + [place.parent for place in places if not _is_installed(place)]
    return [file for folder in folders for file in _module_files(name, folder)]


def check_all_watched(imported: Iterable[str], watched: Iterable[str]) -> None:
    """Refuse a module that a user's function has imported in a way that `user_code` cannot see."""
    known = {Path(file).resolve() for file in watched}
    for name in sorted(name for name in imported if "." not in name):
        file = Path(getattr(sys.modules[name], "__file__", None) or LIBRARY)
        if file.is_file() and not (
            _is_installed(file) or file.resolve() in known or _versions(name)
        ):
            raise UserError(
                f"Your circuit imports {file} in a way that cannot be followed, so a change to it "
                "would rerun nothing. Import it by name, from beside your file or from PYTHONPATH."
            )


def _is_installed(path: Path) -> bool:
    """Whether a file belongs to Python or to a distribution, so that a version describes it."""
    in_packages = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return in_packages or path.is_relative_to(sysconfig.get_path("stdlib"))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif isinstance(value, str) and len(value.encode(errors="replace")) < 255:
        yield value


def library_versions(modules: Iterable[str]) -> dict[str, str]:
    """The installed version of each numerical distribution behind these top-level modules."""
    counted = set(modules) - sys.stdlib_module_names - _NOT_NUMERICAL
    return {name: version for module in counted for name, version in _versions(module).items()}


@cache
def _versions(module: str) -> dict[str, str]:
    from importlib import metadata  # which most jobs never need

    try:
        return {name: metadata.version(name) for name in _DISTRIBUTIONS.get(module, [module])}
    except metadata.PackageNotFoundError:  # this search is slow, so it comes second
        names = metadata.packages_distributions().get(module, [])
        return {name: metadata.version(name) for name in names}
