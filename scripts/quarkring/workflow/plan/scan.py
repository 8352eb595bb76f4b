"""From a scan to its points, each trained by the same rules as any model."""

from typing import Any

from pydantic_core import PydanticCustomError

from quarkring.errors import UserError
from quarkring.learn.spec import Spec
from quarkring.resources import fixed_resources
from quarkring.workflow.config.scans import MERGES, Line, Scan, Variant
from quarkring.workflow.config.sections import StudyConfig
from quarkring.workflow.plan.aperture import AperturePlan
from quarkring.workflow.plan.steps import Step
from quarkring.workflow.plan.tagging import TaggingPlan
from quarkring.workflow.plan.training import PlannedModel


def _holding_all(key: str, specs: list[Spec]) -> Spec | None:
    """The model of which all the others are a part, if there is one."""
    rest = {spec.model_dump_json(exclude={key}) for spec in specs}
    if len(rest) == 1 and key in specs[0].cumulative_keys:
        return max(specs, key=lambda spec: getattr(spec, key))
    return None


class ScanPlan:
    """`default` is the default study, if this is one of the default scans. Those must never stop a
    run on other data or models, so they list what cannot run in `left_out`."""

    def __init__(
        self, name: str, scan: Scan, study: TaggingPlan | AperturePlan, default: StudyConfig | None
    ) -> None:
        self.name, self.scan, self.study, self.default = name, scan, study, default
        self.config_key = f"studies.scans.{name}"
        self.points: list[dict[str, Any]] = []
        self.left_out: list[dict[str, str]] = []
        self.audits: dict[Step, None] = {}
        self.specs: list[Spec] = []
        self._after: list[Step] = []
        for line in scan.lines:
            if self._wanted(line):
                for variants in self._curves(line):
                    self._add(line, variants)

    def step(self) -> Step:
        scan, given = self.scan, self.study.settings
        settings: dict[str, Any] = {
            "study": scan.study,
            "x": scan.x,
            "by": scan.by_key,
            "models": given.run,
        }
        settings["source"] = self.study.source if isinstance(self.study, TaggingPlan) else ""
        settings |= scan.model_dump(include={"on_training", "draw"})
        settings |= given.model_dump(include={"bins"}) | {"points": self.points}
        after = [*self._after, *self.audits]
        if isinstance(self.study, AperturePlan):
            rows = self.study.settings.particles
            after += [self.study.particles] if scan.draw == "maps" else []
        else:
            rows = self.study.settings.n_test + given.n_validation
        resources = fixed_resources(300 + rows * (1e-3 + 5e-5 * len(self.points)), 1e-4 * rows)
        return self.study.steps.add("scan", self.name, settings, after=after, resources=resources)

    def summary(self) -> dict[str, Any]:
        """What the page reports of the scan. `sizes` holds the values that each size takes."""
        sizes: dict[str, list[int]] = {}
        for spec, point in zip(self.specs, self.points, strict=True):
            own = spec.sizes if spec.cumulative_keys else spec.sizes | {"n_train": point["n_train"]}
            for key, value in own.items():
                sizes.setdefault(key, []).append(value)
        summary = self.scan.model_dump(include={"study", "on_training", "draw", "repeats"})
        summary |= {"name": self.name, "x": self.scan.x, "by": self.scan.by_key, "sizes": sizes}
        audits = [step / "audit.json" for step in self.audits]
        return summary | {"left_out": self.left_out, "audits": audits}

    def _leave_out(self, **why: str) -> None:
        self.left_out += [] if why in self.left_out else [why]

    def _wanted(self, line: Line) -> bool:
        given, name = self.study.settings, line.model
        if not self.default or name not in self.default.models:
            return True
        if name not in given.run:
            self._leave_out(model=name, reason="not_run")
        elif given.models[name].family != self.default.models[name].family:
            self._leave_out(model=name, reason="other_family")
        else:
            return True
        return False

    def _curves(self, line: Line) -> list[list[Variant]]:
        sizes = self.study.config.studies.model_dump(include={"n_test", "n_validation"})
        common = sizes if self.scan.study == "tagging" else {}
        try:
            return self.scan.curves(line, self.study.settings.models[line.model], common)
        except UserError as error:
            clash = f" {MERGES}" if self.default else ""
            raise UserError(f"{self.config_key}, for {line.model}: {error}{clash}") from None

    def _add(self, line: Line, variants: list[Variant]) -> None:
        variants = [variant for variant in variants if self._fits(line, variant.spec)]
        largest = _holding_all(self.scan.x, [variant.spec for variant in variants])
        shared = largest and self._runs(largest)
        for x, by, spec in variants:
            runs = shared or self._runs(spec)
            # A repeat is the same circuit with another seed, so only the first is audited.
            self.audits |= dict.fromkeys(runs[0].steps.audit)
            self._after += [step for run in runs for step in (run.dataset, *run.steps.timed)]
            self.specs.append(spec)
            self.points.append(
                {
                    "model": line.model,
                    "line": line.label,
                    "x": x,
                    "by": by,
                    "n_train": spec.training_rows(self.study.settings.n_train),
                    "n_test": spec.n_test,
                    "stop": list(spec.members_and_generations),
                    "choose": spec.chooses_generations,
                    "timed": largest in (None, spec),
                    "runs": [
                        {
                            "dataset": run.dataset / "dataset",
                            "votes": run.votes,
                            "seconds": [step / "seconds.json" for step in run.steps.timed],
                        }
                        for run in runs
                    ],
                }
            )

    def _fits(self, line: Line, spec: Spec) -> bool:
        try:
            self.study.settings.check(line.model, spec)
            spec.check_features(self.study.features(spec), line.model)
        except (UserError, PydanticCustomError) as error:
            cause = str(error) if isinstance(error, UserError) else f"{line.model} {error}"
            if not self.default:
                raise UserError(f"{self.config_key}: {cause}") from None
            self._leave_out(reason="refused", error=cause)
            return False
        return True

    def _runs(self, spec: Spec) -> list[PlannedModel]:
        repeats = range(spec.repeat, spec.repeat + self.scan.repeats)
        # Only points that differ in C could share a kernel, and keeping one takes a job.
        options = self.config_key, "C" in self.scan.vary | self.scan.by, self.scan.on_training
        return [
            self.study.plan_model(spec.model_copy(update={"repeat": repeat}), *options)
            for repeat in repeats
        ]
