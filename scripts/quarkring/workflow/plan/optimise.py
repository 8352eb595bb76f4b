"""The steps and results of the `optimise` target."""

from typing import Any

from quarkring.aperture.acceptance.lifetime_spec import LifetimeSpec
from quarkring.aperture.optimisation.spec import DESCRIPTIONS
from quarkring.errors import UserError
from quarkring.resources import fixed_resources
from quarkring.workflow.config.sections import Config
from quarkring.workflow.plan.rings import SECONDS_PER_TURN, Member
from quarkring.workflow.plan.steps import Step, Steps
from quarkring.workflow.plan.tracking import TrackingPlan

TABLES = ("summary", "strengths", "history", "finalists", "apertures", "points")
FILES = ("ring.json", "ring.mat", "finalists", *(f"{name}.csv" for name in TABLES))


class OptimisePlan(TrackingPlan):
    def __init__(self, steps: Steps, config: Config) -> None:
        super().__init__(steps, config)
        given, own = self.settings, self.settings.optimise
        if not given.knobs:
            raise UserError(
                "aperture.knobs is empty, so there is nothing to optimise. Name the magnets that "
                'may change, as in {"S3*": [0.5, 1.5]}, or a tune, as in {tune_x: [0.1, 0.4]}.'
            )
        if len(self.given) != 1 and sum(member.ideal for member in self.given) != 1:
            raise UserError("aperture.lattice: optimise takes one lattice; name only that one.")
        self.given = [max(self.given, key=lambda member: member.ideal)]
        search = self._search(self.given[0])
        drawn: dict[str, Any] = {"objectives": own.objective, "scan": own.method == "scan"}
        drawn["required"] = given.required.model_dump(exclude_none=True)
        figures = steps.add("optimisation_figures", "all", drawn, after=[search])
        self.results = {name: search / name for name in FILES} | {"_figures": figures / "figures"}
        keys = {"rays", "knobs", "optimise", *["lifetime"] * ("lifetime" in own.objective)}
        objectives = [[name, *DESCRIPTIONS[name]] for name in own.objective]
        self.section = self.plan_section("optimise", keys, [search, figures], objectives=objectives)

    def _search(self, member: Member) -> Step:
        given, own = self.settings, self.settings.optimise
        settings = (
            own.model_dump(mode="json") | member.tracking | {"turns": member.options["turns"]}
        )
        settings |= given.model_dump(mode="json", include={"rays", "errors"})
        knobs = given.knobs.items()
        settings["knobs"] = {name: knob.model_dump(exclude_defaults=True) for name, knob in knobs}
        settings |= {"seed": self.config.seed, "engine": self.config.engine}
        if "lifetime" in own.objective:
            settings["lifetime"] = (given.lifetime or LifetimeSpec()).model_dump()
            settings["rf_voltage"] = member.options["rf_voltage"]
        rings = own.evaluations * (own.search_seeds if given.errors else 1)
        resources = fixed_resources(1500, 4 * rings * settings["turns"] * SECONDS_PER_TURN)
        after = [member.ring]
        return self.steps.add(
            "optimisation", member.step_label, settings, after=after, resources=resources
        )
