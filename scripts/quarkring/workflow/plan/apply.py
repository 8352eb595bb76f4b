"""The steps and results of the `apply` target, which tags new files."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from quarkring import registry
from quarkring.errors import UserError
from quarkring.paths import find_files
from quarkring.resources import JobResources, fixed_resources
from quarkring.workflow.config.sections import TaggingConfig
from quarkring.workflow.config.specs import SPECS
from quarkring.workflow.plan.steps import Steps
from quarkring.workflow.plan.tagging import TaggingPlan

SAVED_MODEL = fixed_resources(2000, 10_000)  # of unknown size, so allow for a large one
LEAST_ROW_BYTES = 200


class ApplyPlan:
    """`tagging` gives the plan that trains the models, which `apply_with` never needs.

    `results` are paths under results/tagging/, and `models` is the file of each tagger's model.
    """

    def __init__(
        self, steps: Steps, settings: TaggingConfig, tagging: Callable[[], TaggingPlan]
    ) -> None:
        if not settings.apply:
            raise UserError("tagging.apply: name the files to tag.")
        self.steps, self.files = steps, by_stem(find_files("tagging.apply", settings.apply))
        self.results: dict[str, str] = {}
        self.models = _saved_models(settings.apply_with)
        for name, file in self.models.items():
            modules = registry.all_model_modules()
            modules += [module for spec in SPECS.values() for module in spec.modules_by_name]
            self._tag(name, SAVED_MODEL, [file], modules=modules)
        for name, model in ({} if settings.apply_with else tagging().models).items():
            saved = tagging().saved[name]
            self.models[name] = f"results/tagging/{name}/model.npz"
            self.results |= tagging().model_results(name)
            self._tag(
                name, model.steps.tagging_resources, [], after=[saved], modules=model.steps.modules
            )

    def _tag(self, name: str, resources: JobResources, saved: list[str], **details: Any) -> None:
        for stem, file in self.files.items():
            millions = Path(file).stat().st_size / LEAST_ROW_BYTES / 1e6
            step = self.steps.add(
                "tag",
                re.sub(r"[^\w-]+", "_", f"{name}-{stem}", flags=re.ASCII)[:100],
                {"model": self.models[name]},
                files={"events": [file], "saved_model": saved},
                resources=replace(resources, seconds=resources.seconds * millions),
                **details,
            )
            self.results[f"{name}/applied/{stem}.parquet"] = step / "tags.parquet"


def _saved_models(patterns: list[str]) -> dict[str, str]:
    files = find_files("tagging.apply_with", patterns)
    paths = [Path(file).absolute() for file in files]
    names = [path.parent.name if path.stem == "model" else path.stem for path in paths]
    if len(set(names)) < len(names):
        raise UserError("tagging.apply_with: two models have one name; rename one.")
    return dict(zip(names, files, strict=True))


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
