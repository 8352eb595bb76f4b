"""What a spec needs of the plan to add the steps that train it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from quarkring.learn.spec import ModelSteps, Spec
from quarkring.paths import find_files
from quarkring.workflow.config.sections import Config
from quarkring.workflow.digests import digest
from quarkring.workflow.plan.steps import Step, Steps
from quarkring.workflow.user_code import user_code


@dataclass(frozen=True)
class PlannedModel:
    spec: Spec
    dataset: Step
    n_train: int
    steps: ModelSteps
    user_files: list[str]

    @property
    def votes(self) -> list[str]:
        return [step / "votes.npz" for step in self.steps.votes]


@dataclass
class ModelPlanner:
    """The `Planner` of one model. `config_key` is where the config describes that model."""

    steps: Steps
    config: Config
    spec: Spec
    config_key: str
    dataset: Step
    features: int
    n_train: int
    scored: dict[str, int | None]
    scored_total: int
    keep_kernels: bool

    def __post_init__(self) -> None:
        self.engine: str = self.config.engine
        self.seed = int(digest([self.config.seed, self.spec.repeat]), 16) % 2**31
        self.kept_kernels_gb = self.config.keep_kernels_gb if self.keep_kernels else 0
        self._user_files: list[str] = []

    def plan(self) -> PlannedModel:
        steps, n_train = self.spec.plan(self), self.spec.training_rows(self.n_train)
        return PlannedModel(self.spec, self.dataset, n_train, steps, self._user_files)

    def add(
        self,
        rule: str,
        label: str,
        settings: dict[str, Any],
        after: Sequence[Step] = (),
        **details: Any,
    ) -> Step:
        after = [self.dataset, *after]
        return self.steps.add(
            rule, label, settings, after=after, config_key=self.config_key, **details
        )

    def user_function(
        self, key: str, name: str, options: Mapping[str, Any]
    ) -> tuple[dict[str, Any], list[str]]:
        path, _, function = name.rpartition(":")
        file = find_files(f"{self.config_key}.{key}", [path])[0]
        files, libraries = user_code(Path(file), dict(options))
        self._user_files = list(dict.fromkeys([*self._user_files, *map(str, files)]))
        source = {"file": file, "function": function, "options": dict(options)}
        return source | {"libraries": self.steps.versions(libraries)}, list(map(str, files))
