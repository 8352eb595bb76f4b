"""From a scan to its points, each trained by the same rules as any model."""

from typing import Any

from pydantic_core import PydanticCustomError

from quarkring.errors import UserError
from quarkring.workflow.config.feasible import check_feasible
from quarkring.workflow.config.scans import MERGES, Line, Scan, Variant
from quarkring.workflow.config.sections import StudyConfig, training_rows
from quarkring.workflow.config.specs import EnsembleSpec, Spec
from quarkring.workflow.plan.aperture import AperturePlan
from quarkring.workflow.plan.resources import JobResources, fixed
from quarkring.workflow.plan.steps import sorted_keys
from quarkring.workflow.plan.tagging import TaggingPlan
from quarkring.workflow.plan.training import ModelSteps

NESTED = ("members", "generations")  # the votes of the largest ensemble hold all smaller ones


def _kind(spec: Spec) -> tuple[str, str]:
    return spec.type, spec.kernel.map if isinstance(spec, EnsembleSpec) else ""


def _holding_all(key: str, specs: list[Spec]) -> Spec | None:
    """The ensemble of which all the others are a part, if there is one."""
    rest = {spec.model_dump_json(exclude={key}) for spec in specs}
    if key in NESTED and len(rest) == 1 and isinstance(specs[0], EnsembleSpec):
        return max(specs, key=lambda spec: getattr(spec, key))
    return None


class ScanPlan:
    """`shipped` is the default study, if this is one of the default scans. Those must never stop a
    run on other data or models, so they leave out what cannot run, and say why."""

    def __init__(
        self, name: str, scan: Scan, study: TaggingPlan | AperturePlan, shipped: StudyConfig | None
    ) -> None:
        self.scan, self.study, self.shipped = scan, study, shipped
        self.owner = f"studies.scans.{name}"
        self.points: list[dict[str, Any]] = []
        self.left_out: dict[str, None] = {}
        self.audited: dict[str, ModelSteps] = {}
        self.specs: list[Spec] = []
        for line in scan.lines:
            if self._wanted(line):
                for variants in self._curves(line):
                    self._add(line, variants)

    @property
    def settings(self) -> dict[str, Any]:
        scan, given = self.scan, self.study.settings
        shown = {"study": scan.study, "x": scan.x, "by": scan.by_key}
        shown |= scan.model_dump(include={"on_training", "draw"})
        bins = {"bins": given.bins} if hasattr(given, "bins") else {}
        return sorted_keys(shown | bins | {"points": self.points, "models": given.run})

    @property
    def inputs(self) -> list[str]:
        runs = [run for point in self.points for run in point["runs"]]
        files = {file for run in runs for file in (run["dataset"], *run["votes"], *run["seconds"])}
        return sorted(files | {model.audit[0] for model in self.audited.values()})

    @property
    def particles(self) -> str | list[str]:
        return "results/aperture/particles.parquet" if self.scan.draw == "maps" else []

    @property
    def size(self) -> JobResources:
        given = self.study.settings
        rows = getattr(given, "particles", 0) or getattr(given, "n_test", 0) + given.n_validation
        return fixed(300 + rows * (1e-3 + 5e-5 * len(self.points)), 1e-4 * rows)

    def _wanted(self, line: Line) -> bool:
        given, name = self.study.settings, line.model
        if self.shipped and name in self.shipped.models:
            if name not in given.run:
                self.left_out[f"{name} is not in {self.scan.study}.run."] = None
            elif _kind(given.models[name]) != _kind(self.shipped.models[name]):
                self.left_out[f"{name} is not the kind of model that it is by default."] = None
            else:
                return True
            return False
        return True

    def _curves(self, line: Line) -> list[list[Variant]]:
        sizes = self.study.config.studies.model_dump(include={"n_test", "n_validation"})
        common = sizes if self.scan.study == "tagging" else {}
        try:
            return self.scan.curves(line, self.study.settings.models[line.model], common)
        except UserError as error:
            clash = f" {MERGES}" if self.shipped else ""
            raise UserError(f"{self.owner}, for {line.model}: {error}{clash}") from None

    def _add(self, line: Line, variants: list[Variant]) -> None:
        variants = [variant for variant in variants if self._fits(line, variant.spec)]
        largest = _holding_all(self.scan.x, [variant.spec for variant in variants])
        shared = largest and self._runs(largest)
        for x, by, spec in variants:
            runs = shared or self._runs(spec)
            if runs[0].audit:  # a repeat is the same circuit with another seed
                self.audited[runs[0].audit[0]] = runs[0]
            self.specs.append(spec)
            ensemble = isinstance(spec, EnsembleSpec)
            self.points.append(
                {
                    "model": line.model,
                    "line": line.label,
                    "x": x,
                    "by": by,
                    "n_train": training_rows(spec, self.study.settings.n_train),
                    "n_test": spec.n_test,
                    "stop": [getattr(spec, key) if ensemble else 1 for key in NESTED],
                    "timed": largest in (None, spec),
                    "runs": [
                        {"dataset": run.dataset, "votes": run.votes, "seconds": run.seconds}
                        for run in runs
                    ],
                }
            )

    def _fits(self, line: Line, spec: Spec) -> bool:
        try:
            self.study.settings.check(line.model, spec)
            check_feasible(spec, self.study.features(spec), line.model)
        except (UserError, PydanticCustomError) as error:
            cause = str(error) if isinstance(error, UserError) else f"{line.model} {error}"
            if not self.shipped:
                raise UserError(f"{self.owner}: {cause}") from None
            self.left_out[f"{cause.partition(';')[0].rstrip('.')}."] = None
            return False
        return True

    def _runs(self, spec: Spec) -> list[ModelSteps]:
        repeats = range(spec.repeat, spec.repeat + self.scan.repeats)
        # Only points that differ in C could share a kernel, and keeping one takes a job.
        options = self.owner, "C" in self.scan.vary | self.scan.by, self.scan.on_training
        return [self.study.plan(spec.model_copy(update={"repeat": n}), *options) for n in repeats]
