"""What the targets `boundary`, `lifetime`, `frequency_map` and `optimise` have in common."""

from collections.abc import Mapping, Sequence
from typing import Any

from quarkring.workflow.config.sections import Config
from quarkring.workflow.plan.pages import plan_section
from quarkring.workflow.plan.rings import TRACKING, plan_lattices, plan_seeds, ring_files
from quarkring.workflow.plan.steps import Step, Steps

Cases = Sequence[tuple[dict[str, Any], Step]]  # each one's columns in the tables, and its job


class TrackingPlan:
    """`given` are the lattices that are files, and `seeds` those that are made from them."""

    section: Step
    results: dict[str, str]

    def __init__(self, steps: Steps, config: Config) -> None:
        self.steps, self.config, self.settings = steps, config, config.aperture
        self.given = plan_lattices(steps, self.settings)
        self.seeds = plan_seeds(steps, self.settings.errors, self.given)

    def gather(self, rule: str, cases: Cases, settings: Mapping[str, Any] | None = None) -> Step:
        """Two groups may share a job, so each case names its file."""
        named = {"labels": [label for label, _ in cases]}
        files = {"files": [step / "case.json" for _, step in cases]}
        after = [step for _, step in cases]
        return self.steps.add(rule, "all", named | files | dict(settings or {}), after=after)

    def plan_section(
        self, target: str, keys: set[str], after: Sequence[Step], **settings: Any
    ) -> Step:
        """`keys` are those of `aperture` that the page lists, beside the common ones."""
        keys = {"lattice", "load", "errors", *TRACKING, *keys}
        shown = self.settings.model_dump(mode="json", include=keys) | {"engine": self.config.engine}
        rings = {member.ring: member for member in reversed(self.given)}
        members = [rings[ring] for ring in dict.fromkeys(each.ring for each in self.given)]
        settings |= {
            "config": shown,
            "lattices": [member.name for member in members],
            "chambers": [member.options["physical_apertures"] for member in self.given],
        }
        files = [file for member in members for file in ring_files(member.ring)]
        after = [*after, *(member.ring for member in members)]
        return plan_section(self.steps, target, settings, after, files=files)
