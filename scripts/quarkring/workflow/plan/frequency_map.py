"""The steps and results of the `frequency_map` target."""

from typing import Any

from quarkring.resources import fixed_resources
from quarkring.workflow.config.rings import FrequencyMapConfig
from quarkring.workflow.config.sections import Config
from quarkring.workflow.plan.rings import SECONDS_PER_TURN, Member
from quarkring.workflow.plan.steps import Step, Steps
from quarkring.workflow.plan.tracking import TrackingPlan


class FrequencyMapPlan(TrackingPlan):
    def __init__(self, steps: Steps, config: Config) -> None:
        super().__init__(steps, config)
        self.own = self.settings.frequency_map or FrequencyMapConfig()
        members = [*self.given, *self.seeds]
        jobs: dict[Step, dict[str, Any]] = {}
        for group in dict.fromkeys(member.group for member in members):
            ideal, seeds = (
                [m for m in members if (m.group, m.ideal) == (group, is_ideal)]
                for is_ideal in (True, False)
            )
            for member in ideal + seeds[: max(self.own.seeds, not ideal)]:
                # Groups that differ only in 6D have the same maps, which are shown once.
                label = member.label | {"turns": self.own.turns, "dimension": "4D"}
                jobs.setdefault(self._analysis(member), label)
        tables = self.gather("frequency_tables", [(label, job) for job, label in jobs.items()])
        figures = steps.add("frequency_figures", "all", {}, after=[tables])
        self.results = {name: tables / name for name in ("summary.csv", "tunes.parquet")}
        self.results["_figures"] = figures / "figures"
        self.section = self.plan_section(
            "frequency_map", {"frequency_map"}, [tables, figures], maps=self.own.model_dump()
        )

    def _analysis(self, member: Member) -> Step:
        tracking = {key: member.options[key] for key in ("observe", "physical_apertures")}
        settings = {
            "tracking": tracking | {"six_d": False, "engine": self.config.engine},
            "maps": self.own.model_dump(exclude={"seeds"}),
        }
        seconds = self.own.points**2 * self.own.turns * SECONDS_PER_TURN
        resources = fixed_resources(600 + 2e-3 * self.own.points**2, seconds)
        return self.steps.add(
            "frequency_analysis",
            member.step_label,
            settings,
            after=[member.ring],
            resources=resources,
        )
