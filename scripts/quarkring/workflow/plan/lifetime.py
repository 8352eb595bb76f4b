"""The steps and results of the `lifetime` target."""

from quarkring.aperture.acceptance.lifetime_spec import LifetimeSpec
from quarkring.resources import fixed_resources
from quarkring.workflow.config.sections import Config
from quarkring.workflow.plan.rings import SECONDS_PER_TURN, Member
from quarkring.workflow.plan.steps import Step, Steps
from quarkring.workflow.plan.tracking import TrackingPlan

TABLES = ("summary.csv", "percentiles.csv", "momentum_aperture.csv", "losses.csv")


class LifetimePlan(TrackingPlan):
    def __init__(self, steps: Steps, config: Config) -> None:
        super().__init__(steps, config)
        self.own = self.settings.lifetime or LifetimeSpec()
        everywhere = {"dimension": "6D", "location": "along the ring"}
        cases = [(m.label | everywhere, self._lifetime(m)) for m in (*self.given, *self.seeds)]
        tables = self.gather("lifetime_tables", cases)
        first: dict[str, Step] = {}
        for member in self.given:
            first.setdefault(member.group, member.ring)
        rings = {"rings": [[group, ring / "ring.json"] for group, ring in first.items()]}
        figures = steps.add("lifetime_figures", "all", rings, after=[tables, *first.values()])
        self.results = {name: tables / name for name in TABLES} | {"_figures": figures / "figures"}
        self.section = self.plan_section(
            "lifetime", {"lifetime"}, [tables, figures], beam=self.own.model_dump()
        )

    def _lifetime(self, member: Member) -> Step:
        """Another beam needs no more tracking, so the integral is a step of its own."""
        options = {
            key: member.options[key] for key in ("turns", "rf_voltage", "physical_apertures")
        }
        options |= {"count": self.own.positions, "method": self.own.method}
        survivors = (self.own.positions or 100) * (80 if self.own.method == "scan" else 20)
        tracked = self.steps.add(
            "momentum_aperture",
            member.step_label,
            options | {"engine": self.config.engine},
            after=[member.ring],
            resources=fixed_resources(800, survivors * options["turns"] * SECONDS_PER_TURN),
        )
        settings = {"beam": self.own.beam, "rf_voltage": options["rf_voltage"]}
        after, resources = [member.ring, tracked], fixed_resources(500, 30)
        return self.steps.add(
            "touschek", member.step_label, settings, after=after, resources=resources
        )
