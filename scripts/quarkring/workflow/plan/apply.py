"""The jobs that tag new files. Their files are looked for only when `apply` is asked for."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from quarkring import registry
from quarkring.errors import UserError
from quarkring.paths import find_files
from quarkring.workflow.digests import code_digest
from quarkring.workflow.plan.inputs import by_stem, stamp
from quarkring.workflow.plan.resources import JobResources, fixed
from quarkring.workflow.plan.tagging import TaggingPlan

STORED_MODEL = fixed(2000, 10_000)  # of unknown size, so allow for a large one
LEAST_ROW_BYTES = 200


def _found(key: str, patterns: list[str]) -> list[str]:
    try:
        return find_files(key, patterns)
    except UserError as error:
        raise SystemExit(f"Config error: {error}") from None


class ApplyPlan:
    def __init__(self, tagging: TaggingPlan) -> None:
        self.tagging, self.settings = tagging, tagging.settings

    @cached_property
    def files(self) -> dict[str, str]:
        if not self.settings.apply:
            raise SystemExit("Config error: tagging.apply: name the files to tag.")
        return by_stem(_found("tagging.apply", self.settings.apply))

    @cached_property
    def models(self) -> dict[str, str]:
        if not self.settings.apply_with:
            return {name: f"results/tagging/{name}/model.npz" for name in self.tagging.models}
        # Absolute, so that no rule claims to make them, and nothing is ever retrained.
        paths = [
            Path(file).absolute() for file in _found("tagging.apply_with", self.settings.apply_with)
        ]
        names = [path.parent.name if path.stem == "model" else path.stem for path in paths]
        if len(set(names)) < len(names):
            raise SystemExit(
                "Config error: tagging.apply_with: two models have one name; rename one."
            )
        return dict(zip(names, map(str, paths), strict=True))

    def targets(self, _: Any) -> list[str]:
        return [
            f"results/tagging/{name}/applied/{stem}.parquet"
            for name in self.models
            for stem in self.files
        ]

    def stamp(self, wildcards: Any) -> list[int]:
        stored = stamp(self.models[wildcards.tagger]) if self.settings.apply_with else []
        return stamp(self.files[wildcards.stem]) + stored

    def code(self, wildcards: Any) -> str:
        steps = self.tagging.steps
        if not self.settings.apply_with:
            return steps.script("tag", self.tagging.models[wildcards.tagger].settings)
        return code_digest(steps.root / "scripts" / "tag.py", *registry.ALL_MODULES)

    def size(self, wildcards: Any) -> JobResources:
        stored = self.settings.apply_with
        size = STORED_MODEL if stored else self.tagging.models[wildcards.tagger].applying
        millions = Path(self.files[wildcards.stem]).stat().st_size / LEAST_ROW_BYTES / 1e6
        return replace(size, seconds=size.seconds * millions)
