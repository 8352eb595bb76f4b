"""Everything that a config asks for. Each target is planned only once it is requested."""

from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import yaml

from quarkring.workflow.config.loading import load_config
from quarkring.workflow.plan.aperture import AperturePlan
from quarkring.workflow.plan.apply import ApplyPlan
from quarkring.workflow.plan.boundary import BoundaryPlan
from quarkring.workflow.plan.pages import plan_page
from quarkring.workflow.plan.steps import Steps
from quarkring.workflow.plan.studies import StudiesPlan
from quarkring.workflow.plan.tagging import TaggingPlan

PAGES = ("tagging", "aperture", "boundary", "studies")  # the targets that `all` joins


class Plan:
    def __init__(
        self, root: Path, changes: Mapping[str, Any], environment: Path | None = None
    ) -> None:
        self._defaults = yaml.safe_load((root / "config.yaml").read_bytes())
        self.config = load_config(self._defaults, changes)
        self.steps = Steps(root, environment)
        self.results = cache(self._results)

    @cached_property
    def tagging(self) -> TaggingPlan:
        return TaggingPlan(self.steps, self.config)

    @cached_property
    def aperture(self) -> AperturePlan:
        return AperturePlan(self.steps, self.config)

    @cached_property
    def boundary(self) -> BoundaryPlan:
        return BoundaryPlan(self.steps, self.config)

    @cached_property
    def studies(self) -> StudiesPlan:
        defaults = load_config(self._defaults, {})
        return StudiesPlan(self.steps, self.config, defaults, lambda name: getattr(self, name))

    @cached_property
    def apply(self) -> ApplyPlan:
        return ApplyPlan(self.steps, self.config.tagging, lambda: self.tagging)

    def _results(self, target: str) -> dict[str, str]:
        """Each named result of a target, and the file in the cache of which it is a copy."""
        if target == "all":
            sections = [getattr(self, name).section for name in PAGES]
            page = plan_page(self.steps, "report", "all", sections)
            results = {
                path: source for name in PAGES for path, source in self.results(name).items()
            }
            return results | {"results/report.html": page / "report.html"}
        plan, folder = getattr(self, target), "tagging" if target == "apply" else target
        results = dict(plan.results)
        if target in PAGES:
            page = plan_page(self.steps, "page", target, [plan.section])
            results["report.html"] = page / "report.html"
        return {f"results/{folder}/{name}": source for name, source in results.items()}
