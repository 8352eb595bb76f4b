"""Steps: the jobs of a run, each with a folder in the cache that is named by all that makes it."""

import platform
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from quarkring.resources import LIGHT, JobResources
from quarkring.workflow.cache import CACHE
from quarkring.workflow.code import LibraryCode, library_versions
from quarkring.workflow.digests import digest, fingerprint


@dataclass(frozen=True, eq=False)
class Step:
    """One job of a rule. `Steps.add` explains the fields."""

    rule: str
    name: str
    script: Path
    settings: dict[str, Any]
    after: list[Step]
    files: Mapping[str, Sequence[str]]
    code: list[Path]
    modules: Sequence[str]
    resources: JobResources
    config_key: str
    shortcuts: list[Step] = field(default_factory=list)

    @property
    def folder(self) -> str:
        return f"{CACHE}/{self.rule}/{self.name}"

    def __truediv__(self, file: str) -> str:
        return f"{self.folder}/{file}"


def with_ancestors(steps: Iterable[Step]) -> list[Step]:
    found = list(dict.fromkeys(steps))
    seen = set(found)
    for step in found:
        new = [other for other in (*step.after, *step.shortcuts) if other not in seen]
        found += new
        seen.update(new)
    return found


class Steps:
    """The steps that have been planned so far.

    `environment` is the file of the conda environment in which jobs run, if they do.
    """

    def __init__(self, root: Path, environment: Path | None = None) -> None:
        self.root, self.environment = root, environment
        self.planned: dict[tuple[str, str], Step] = {}
        self._library = LibraryCode()
        self._scripts = {
            path.stem: path
            for path in root.glob("scripts/*/*.py")
            if path.parent.name != "quarkring"
        }
        self._code = cache(self._code_of)
        self.fingerprint = cache(fingerprint)
        # The conda environment has Pythia except on ARM Linux, for which there is no wheel.
        on_arm_linux = platform.machine() == "aarch64"
        self.can_simulate = not on_arm_linux if environment else bool(find_spec("pythia8mc"))

    def add(
        self,
        rule: str,
        label: str,
        settings: dict[str, Any],
        *,
        after: Sequence[Step] = (),
        files: Mapping[str, Sequence[str]] | None = None,
        modules: Sequence[str] = (),
        script: str | None = None,
        resources: JobResources = LIGHT,
        config_key: str = "memory_gb",
        shortcuts: Sequence[Step] = (),
    ) -> Step:
        """The step that runs a rule's script with some plain `settings`.

        after: the steps whose outputs it reads.
        files: the files that it reads and no rule makes, by the name of the rule's input.
        modules: the library modules that it imports by name.
        script: the name of its script, if that is not the rule's.

        Its name is `label` and a digest of those, and of the versions of its libraries. The rest
        changes no result:

        config_key: what to name if the job does not fit in memory.
        shortcuts: steps whose outputs save it some work.
        """
        after, files, path = list(dict.fromkeys(after)), files or {}, self._scripts[script or rule]
        code, code_digest = self._code(path, tuple(modules))
        contents = {
            key: [[self.shown(file), self.fingerprint(file)] for file in paths]
            for key, paths in files.items()
        }
        name = f"{label}-{digest([settings, [s.folder for s in after], contents, code_digest])}"
        step = self.planned.setdefault(
            (rule, name),
            Step(rule, name, path, settings, after, files, code, modules, resources, config_key),
        )
        step.shortcuts[:] = step.shortcuts or shortcuts
        return step

    def making(self, output: str) -> Step:
        rule, name = Path(output).relative_to(CACHE).parts[:2]
        return self.planned[rule, name]

    def resource(self, name: str) -> str:
        """The path of one of the workflow's own files."""
        return str(self.root / "resources" / name)

    def shown(self, file: str) -> str:
        """A file's name, which for our own does not say where the workflow is installed."""
        own = Path(file).is_relative_to(self.root / "resources")
        return str(Path(file).relative_to(self.root)) if own else file

    def versions(self, libraries: Iterable[str]) -> dict[str, str]:
        """Of the libraries behind some top-level modules, as a job will find them."""
        if self.environment:
            return {"conda": fingerprint(self.environment)}
        return library_versions(libraries)

    def _code_of(self, script: Path, modules: tuple[str, ...]) -> tuple[list[Path], str]:
        files, libraries = self._library.of(script, modules)
        sources = sorted([file.name, self.fingerprint(str(file))] for file in files)
        return files, digest([sources, self.versions(libraries)])
