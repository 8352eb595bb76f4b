"""The steps and results of the control sample, which are part of the `tagging` target."""

from pathlib import Path
from typing import TYPE_CHECKING

from quarkring.paths import find_events
from quarkring.resources import fixed_resources
from quarkring.tagging.control.spec import ControlSpec, FitSpec

if TYPE_CHECKING:
    from quarkring.workflow.plan.tagging import TaggingPlan

TABLES = ("summary", "bins", "covariance", "asymmetry", "comparison")
FITTING = {*FitSpec.model_fields, "bins"}
SPLIT = 4  # of the simulation's chunks, after those of testing, validation and training


class ControlPlan:
    """`after` are the steps that the page reads, and `files` the user's."""

    def __init__(self, tagging: TaggingPlan, spec: ControlSpec) -> None:
        steps, given = tagging.steps, tagging.settings
        sources = [] if spec.simulated else find_events("tagging.control.events", spec.events)
        self.files, simulated = [source.path for source in sources], []
        if spec.simulated:
            chunks, seed = tagging.simulation_chunks(SPLIT, spec.n_events), tagging.config.seed
            simulated = [steps.add("signal_side", "control", {"seed": seed}, after=chunks)]
        size = sum(Path(file).stat().st_size for file in self.files)
        resources = fixed_resources(800 + size / 2e6, size / 1e6)
        reading = given.model_dump(include={"compare", "mask_value"})
        reading["control"] = spec.model_dump(exclude={*FITTING, "source", "n_events"})
        reading["trees"] = [source.tree for source in sources]
        after, files = [tagging.dataset, *simulated], {"events": self.files}
        rows = steps.add(
            "control_rows", "control", reading, after=after, files=files, resources=resources
        )

        after, models = [tagging.with_columns, rows], []
        for name, model in tagging.models.items():
            tagged = steps.add(
                "tag_control",
                name,
                given.model_dump(include={"check_inputs"}),
                after=[tagging.saved[name], rows],
                modules=model.steps.modules,
                resources=model.steps.tagging_resources,
            )
            after += [tagged, tagging.calibrated[name]]
            models.append(
                [name, tagged / "qr.npy", tagging.calibrated[name] / "predictions.parquet"]
            )
        settings = {"control": spec.model_dump(include={*FITTING, "events"}), "models": models}
        settings["compare"] = given.compare
        fit = steps.add("control_fit", "taggers", settings, after=after, resources=resources)
        source = {"source": "fast simulation" if spec.simulated else spec.source}
        figures = steps.add("control_figures", "taggers", source, after=[fit])
        self.after = [rows, fit, figures]
        self.results = {f"control_{name}.csv": fit / f"{name}.csv" for name in TABLES}
        self.results["_control_figures"] = figures / "figures"
