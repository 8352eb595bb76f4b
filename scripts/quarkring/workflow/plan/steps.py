"""Steps: the cached jobs of a run, each named by what it computes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from quarkring import registry
from quarkring.workflow.digests import checksum, code_digest, digest
from quarkring.workflow.plan.resources import LIGHT, JobResources


@dataclass(frozen=True)
class Step:
    """One job of `stage`. Its name covers its settings and its inputs, whose paths cover theirs."""

    stage: str
    tag: str
    settings: dict[str, Any]
    inputs: dict[str, Any] = field(default_factory=dict)
    size: JobResources = LIGHT
    owner: str = ""  # the config key to blame if it does not fit in memory
    # Inputs that change how the result is reached and not what it is.
    shortcuts: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def name(self) -> str:
        return f"{self.tag}-{digest([self.stage, self.settings, self.inputs])}"

    @property
    def folder(self) -> str:
        return f"results/cache/{self.stage}/{self.name}"

    def __truediv__(self, file: str) -> str:
        return f"{self.folder}/{file}"


class Steps:
    """The steps of a run, and the functions by which a rule looks up its `{step}`."""

    def __init__(self, root: Path, memory_mb: int | None) -> None:
        self.root, self.limit = root, memory_mb
        self._steps: dict[str, Step] = {}

    def add(self, *arguments: Any, **keywords: Any) -> Step:
        step = Step(*arguments, **keywords)
        known = self._steps.setdefault(step.name, step)
        known.shortcuts.update(step.shortcuts)
        return known

    def input(self, name: str) -> Callable[[Any], Any]:
        def look_up(wildcards: Any) -> Any:
            step = self._steps[wildcards.step]
            self._check_fits(step)
            return (step.inputs | step.shortcuts).get(name, [])

        return look_up

    def settings(self, wildcards: Any) -> dict[str, Any]:
        return sorted_keys(self._steps[wildcards.step].settings)

    def code(self, wildcards: Any) -> str:
        step = self._steps[wildcards.step]
        return self.script(step.stage, step.settings)

    def script(self, name: str, settings: dict[str, Any] | None = None) -> str:
        """The digest of a script and the library files that it uses with these settings."""
        return code_digest(self.root / "scripts" / f"{name}.py", *registry.modules(settings or {}))

    def template(self, script: str, name: str) -> str:
        """The same, with the template that the script fills."""
        folder = self.root / "resources" / "report"
        files = [*sorted(folder.glob(f"{name}.*")), folder / "parts.html"]
        files += [folder.parent / "published.yaml", folder.parent / "claims.yaml"]
        return digest([self.script(script), *map(checksum, files)])

    def with_resource(self, script: str, name: str) -> str:
        return digest([self.script(script), checksum(self.root / "resources" / name)])

    def memory(self, wildcards: Any) -> int:
        return self._steps[wildcards.step].size.memory_mb

    def minutes(self, wildcards: Any) -> int:
        return self._steps[wildcards.step].size.minutes

    def _check_fits(self, step: Step) -> None:
        """Called while the DAG is built, so only for requested jobs, and before any starts."""
        if self.limit and step.size.memory_mb > self.limit and not any(Path(step.folder).glob("*")):
            raise SystemExit(
                f"{step.owner or 'memory_gb'}: a {step.stage} job needs "
                f"{step.size.memory_mb / 1000:.1f} GB and memory_gb allows {self.limit / 1000:.1f}"
                f"; {step.size.advice(self.limit)}"
            )


def sorted_keys(settings: Any) -> Any:
    """With keys sorted, since Snakemake compares `params` as text."""
    if isinstance(settings, dict):
        return {key: sorted_keys(settings[key]) for key in sorted(settings)}
    return [sorted_keys(item) for item in settings] if isinstance(settings, list) else settings
