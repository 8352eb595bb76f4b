"""The steps and results of the `apply` target, which tags new files."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from quarkring import registry
from quarkring.errors import UserError
from quarkring.paths import EventSource, find_events, find_files
from quarkring.resources import JobResources, fixed_resources
from quarkring.workflow.config.sections import TaggingConfig
from quarkring.workflow.config.specs import SPECS
from quarkring.workflow.digests import digest
from quarkring.workflow.plan.steps import Steps
from quarkring.workflow.plan.tagging import TaggingPlan
from quarkring.workflow.results import tagged_input

SAVED_MODEL = fixed_resources(2000, 10_000)  # of unknown size, so allow for a large one
LEAST_ROW_BYTES = 200


class ApplyPlan:
    """`tagging` gives the plan that trains the models, which `apply_with` never needs.

    `results` are paths under results/tagging/, and `models` is the file of each tagger's model.
    `files` are the inputs, by their names under applied/.
    """

    def __init__(
        self, steps: Steps, settings: TaggingConfig, tagging: Callable[[], TaggingPlan]
    ) -> None:
        if not settings.apply:
            raise UserError("tagging.apply: name the files to tag.")
        self.steps = steps
        self.files = tag_names(find_events("tagging.apply", settings.apply), tagged_input)
        self._reading = settings.model_dump(include={"label", "mask_value", "check_inputs", "keep"})
        self._friend_bins = settings.friend_bins if settings.friend_tree else None
        self.results: dict[str, str] = {}
        self.models = saved_models(settings.apply_with)
        for name, file in self.models.items():
            self._tag(name, SAVED_MODEL, [file], False, modules=any_models_modules())
        for name, model in ({} if settings.apply_with else tagging().models).items():
            saved = tagging().saved[name]
            self.models[name] = f"results/tagging/{name}/model.npz"
            self.results |= tagging().model_results(name)
            resources, trust = model.steps.tagging_resources, model.spec.runs_user_code
            self._tag(name, resources, [], trust, after=[saved], modules=model.steps.modules)

    def _tag(
        self, name: str, resources: JobResources, saved: list[str], trust: bool, **details: Any
    ) -> None:
        for stem, (file, tree) in self.files.items():
            millions = Path(file).stat().st_size / LEAST_ROW_BYTES / 1e6
            step = self.steps.add(
                "tag",
                label := _plain(f"{name}-{stem}")[:100],
                {"model": self.models[name], "tree": tree, "trust": trust} | self._reading,
                files={"events": [file], "saved_model": saved},
                resources=replace(resources, seconds=resources.seconds * millions),
                **details,
            )
            self.results[f"{name}/applied/{stem}.parquet"] = step / "tags.parquet"
            if bins := self._friend_bins:
                friend = self.steps.add("friend_tree", label, {"bins": bins}, after=[step])
                self.results[f"{name}/applied/{stem}.root"] = friend / "tags.root"


def any_models_modules() -> list[str]:
    """The modules that a saved model of unknown kind may import by name."""
    by_name = [module for spec in SPECS.values() for module in spec.modules_by_name]
    return registry.all_model_modules() + by_name


def saved_models(patterns: list[str]) -> dict[str, str]:
    files = find_files("tagging.apply_with", patterns)
    paths = [Path(file).absolute() for file in files]
    names = [
        _without_wildcards(path.parent.name if path.stem == "model" else path.stem)
        for path in paths
    ]
    if len(set(names)) < len(names):
        raise UserError("tagging.apply_with: two models have one name; rename one.")
    return dict(zip(names, files, strict=True))


def tag_names(
    sources: Iterable[EventSource], input_of: Callable[[str], str | None]
) -> dict[str, EventSource]:
    """Each input once, under the first of its possible names that can mean no other input.

    `input_of` gives the input for which an earlier run has used a name.
    """
    possible = {source: _possible_names(source) for source in map(_normalised, sources)}
    claims = Counter(name for names in possible.values() for name in set(names))
    named = {}
    for source, names in possible.items():
        free = (n for n in names if claims[n] == 1 and input_of(n) in (None, str(source)))
        named[next(free, f"{names[-1]}-{digest(source)}")] = source
    return named


def _normalised(source: EventSource) -> EventSource:
    """With a relative path for a file in the working folder, and otherwise an absolute one."""
    path = Path(os.path.abspath(source.path))  # noqa: PTH100 - links keep their own names
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    return source._replace(path=str(path))


def _possible_names(source: EventSource) -> list[str]:
    """The stem, then the path without its suffix, then the whole path."""
    path = Path(source.path.lstrip("/"))
    names = [path.stem, str(path.with_name(path.stem)), str(path)]
    if source.tree:
        names = [f"{name}{end}" for name in names for end in ("", f"-{_plain(source.tree)}")]
    return list(map(_without_wildcards, names))


def _without_wildcards(name: str) -> str:
    """Snakemake would take a part of a result's name for a {wildcard} or a <path variable>."""
    return re.sub(r"[{}<>]", "_", name)


def _plain(text: str) -> str:
    return re.sub(r"[^\w-]+", "_", text, flags=re.ASCII)
