"""The steps and results of the `export` target."""

import sys
from collections.abc import Callable
from typing import Any

from quarkring.errors import UserError
from quarkring.registry import EXPORTED
from quarkring.resources import fixed_resources
from quarkring.workflow.config.sections import TaggingConfig
from quarkring.workflow.plan.apply import any_models_modules, saved_models
from quarkring.workflow.plan.rings import file_label
from quarkring.workflow.plan.steps import Steps
from quarkring.workflow.plan.tagging import TaggingPlan

FILES = ("model.onnx", "variables.txt", "steering.py", "check.json")


class ExportPlan:
    """The models of `apply_with` if there are any, and otherwise those of `run` that can be."""

    def __init__(
        self, steps: Steps, settings: TaggingConfig, tagging: Callable[[], TaggingPlan]
    ) -> None:
        self.steps, self.results = steps, dict[str, str]()
        for name, file in saved_models(settings.apply_with).items():
            self._export(name, [file], modules=any_models_modules())
        if settings.apply_with:
            return
        refused = [name for name, spec in settings.chosen.items() if not spec.can_be_exported]
        said = (
            f"{', '.join(refused)} cannot be exported to ONNX; the models that can are {EXPORTED}."
        )
        if len(refused) == len(settings.chosen):
            raise UserError(f"tagging.run: {said}")
        if refused:
            print(f"Left out: {said}", file=sys.stderr)
        for name, model in tagging().models.items():
            if name not in refused:
                after = [tagging().saved[name], tagging().dataset]
                self._export(name, [], after=after, modules=model.steps.modules)

    def _export(self, name: str, saved: list[str], **details: Any) -> None:
        files = {"saved_model": saved, "steering": [self.steps.resource("basf2/steering.py")]}
        details |= {"files": files, "resources": fixed_resources(2500, 120)}
        step = self.steps.add("onnx_graph", file_label(name), {}, **details)
        self.results |= {f"{name}/{file}": step / file for file in FILES}
