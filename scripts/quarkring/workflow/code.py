"""Our own code that a job runs: its source files and libraries, found without importing them."""

import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from quarkring.workflow.digests import parsed_python

LIBRARY = Path(__file__).parents[1]
# These find, size and start the code of a job, and change no result. So a new kind of model, a new
# public name or a better estimate of memory reruns nothing.
_UNTRACKED = {LIBRARY / name for name in ("__init__.py", "registry.py", "workflow/job.py")}
_UNTRACKED |= {*LIBRARY.rglob("resources.py")}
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


def module_files(module: str, folder: Path) -> list[Path]:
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
                files.update(module_files(module, LIBRARY.parent))
            else:
                libraries.add(top)
        return Code(sorted(files - _UNTRACKED), sorted(libraries))


def library_versions(modules: Iterable[str]) -> dict[str, str]:
    """The installed version of each numerical distribution behind these top-level modules."""
    counted = set(modules) - sys.stdlib_module_names - _NOT_NUMERICAL
    return {
        name: version
        for module in counted
        for name, version in distribution_versions(module).items()
    }


@cache
def distribution_versions(module: str) -> dict[str, str]:
    from importlib import metadata  # which most jobs never need

    try:
        return {name: metadata.version(name) for name in _DISTRIBUTIONS.get(module, [module])}
    except metadata.PackageNotFoundError:  # this search is slow, so it comes second
        names = metadata.packages_distributions().get(module, [])
        return {name: metadata.version(name) for name in names}
