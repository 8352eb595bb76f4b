"""Everything that a config asks for. Each target is planned only once it is requested."""

import sys
from collections.abc import Mapping
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import yaml

from quarkring.workflow.config.loading import load_config
from quarkring.workflow.plan.aperture import AperturePlan
from quarkring.workflow.plan.apply import ApplyPlan
from quarkring.workflow.plan.boundary import BoundaryPlan
from quarkring.workflow.plan.export import ExportPlan
from quarkring.workflow.plan.frequency_map import FrequencyMapPlan
from quarkring.workflow.plan.lifetime import LifetimePlan
from quarkring.workflow.plan.optimise import OptimisePlan
from quarkring.workflow.plan.pages import plan_page
from quarkring.workflow.plan.sizes import shrunk_sizes
from quarkring.workflow.plan.steps import Step, Steps, with_ancestors
from quarkring.workflow.plan.studies import StudiesPlan
from quarkring.workflow.plan.tagging import NO_PYTHIA, TaggingPlan

PAGES = ("tagging", "aperture", "boundary", "lifetime", "frequency_map", "studies", "optimise")
OPTIONAL = ("lifetime", "frequency_map")  # which `all` joins only if the config has them
ON_REQUEST = ("optimise",)  # which `all` never joins


class Plan:
    def __init__(
        self, root: Path, changes: Mapping[str, Any], environment: Path | None = None
    ) -> None:
        self._defaults = yaml.safe_load((root / "config.yaml").read_bytes())
        self.config, self._changes = load_config(self._defaults, changes), changes
        self.steps = Steps(root, environment)
        self.results = cache(self._results)
        self._results_by_step = cache(self._group_results)

    @cached_property
    def tagging(self) -> TaggingPlan:
        own = self._changes.get("tagging") or {}
        if not (sizes := shrunk_sizes(self.config.tagging, own)):
            return TaggingPlan(self.steps, self.config)
        changes = {**self._changes, "tagging": {**own, **sizes}}
        return TaggingPlan(self.steps, load_config(self._defaults, changes))

    @cached_property
    def aperture(self) -> AperturePlan:
        return AperturePlan(self.steps, self.config)

    @cached_property
    def boundary(self) -> BoundaryPlan:
        return BoundaryPlan(self.steps, self.config)

    @cached_property
    def lifetime(self) -> LifetimePlan:
        return LifetimePlan(self.steps, self.config)

    @cached_property
    def frequency_map(self) -> FrequencyMapPlan:
        return FrequencyMapPlan(self.steps, self.config)

    @cached_property
    def optimise(self) -> OptimisePlan:
        return OptimisePlan(self.steps, self.config)

    @cached_property
    def studies(self) -> StudiesPlan:
        defaults = load_config(self._defaults, {})
        studies = ["tagging"] * (not self.lacks_events) + ["aperture"]
        return StudiesPlan(
            self.steps,
            self.config,
            defaults,
            {name: partial(getattr, self, name) for name in studies},
        )

    @cached_property
    def lacks_events(self) -> bool:
        """Whether tagging must be left out of the pages that join both studies."""
        lacking = self.config.tagging.simulated and not self.steps.can_simulate
        if lacking:
            print(f"{NO_PYTHIA} Tagging is left out until you set tagging.events.", file=sys.stderr)
        return lacking

    @cached_property
    def apply(self) -> ApplyPlan:
        return ApplyPlan(self.steps, self.config.tagging, lambda: self.tagging)

    @cached_property
    def export(self) -> ExportPlan:
        return ExportPlan(self.steps, self.config.tagging, lambda: self.tagging)

    @property
    def configured(self) -> list[str]:
        """The targets for which the config has all that they need."""
        needs: dict[str, Any] = {
            "optimise": self.config.aperture.knobs,
            "apply": self.config.tagging.apply,
        }
        needs["export"] = Path("results/export").exists()
        if self.lacks_events:
            saved = self.config.tagging.apply_with
            needs |= dict.fromkeys(["tagging"] if saved else ["tagging", "apply", "export"], False)
        return [target for target in ("all", *PAGES, "apply", "export") if needs.get(target, True)]

    def earlier_results(self, target: str, result: str) -> list[str]:
        """The results that a page shows, or those of the steps that another result comes from.

        The first result of a step also comes after the step's other results.
        """
        results, by_step = self.results(target), self._results_by_step(target)
        if result.endswith("/report.html"):
            return [other for other in results if other != result]
        own, *earlier = with_ancestors([self.steps.making(results[result])])
        first, *others = by_step[own]
        return others * (result == first) + [r for step in earlier for r in by_step.get(step, [])]

    def _group_results(self, target: str) -> dict[Step, list[str]]:
        groups: dict[Step, list[str]] = {}
        for result, source in self.results(target).items():
            groups.setdefault(self.steps.making(source), []).append(result)
        return groups

    def _results(self, target: str) -> dict[str, str]:
        """Each named result of a target, and the file in the cache of which it is a copy."""
        if target == "all":
            names = [n for n in PAGES if n not in OPTIONAL or getattr(self.config.aperture, n)]
            left_out = [*ON_REQUEST, *["tagging"] * self.lacks_events]
            names = [name for name in names if name not in left_out]
            sections = [getattr(self, name).section for name in names]
            page = plan_page(self.steps, "report", "all", sections)
            results = {
                path: source for name in names for path, source in self.results(name).items()
            }
            return results | {"results/report.html": page / "report.html"}
        plan, folder = getattr(self, target), "tagging" if target == "apply" else target
        results = dict(plan.results)
        if target in PAGES:
            page = plan_page(self.steps, "page", target, [plan.section])
            results["report.html"] = page / "report.html"
        return {f"results/{folder}/{name}": source for name, source in results.items()}
