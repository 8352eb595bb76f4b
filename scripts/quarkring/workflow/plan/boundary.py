"""The steps and results of the `boundary` target: each lattice and seed at each momentum offset."""

from collections import Counter

from quarkring.resources import fixed_resources
from quarkring.workflow.config.sections import Config
from quarkring.workflow.plan.rings import SECONDS_PER_TURN, Member, file_label
from quarkring.workflow.plan.steps import Step, Steps
from quarkring.workflow.plan.tracking import TrackingPlan

TABLES = ("summary.csv", "points.csv", "inner_losses.csv", "survival.parquet")
OF_SEEDS = ("seed_summary.csv", "seed_points.csv")


class BoundaryPlan(TrackingPlan):
    def __init__(self, steps: Steps, config: Config) -> None:
        super().__init__(steps, config)
        members = [*self.given, *self.seeds]
        offsets = dict.fromkeys(self.settings.dp)
        cases = [(m.label | {"dp": dp}, self._search(m, dp)) for m in members for dp in offsets]
        required = {"required": self.settings.required.model_dump(exclude_none=True)}
        tables = self.gather("boundary_tables", cases, required)
        figures = steps.add("boundary_figures", "all", required, after=[tables])
        self.results = {name: tables / name for name in TABLES} | {"_figures": figures / "figures"}
        after = [tables, figures]
        if not all(member.ideal for member in members):
            self.results["percentiles.csv"] = tables / "percentiles.csv"
        if self.seeds:
            self.results |= {name: tables / name for name in OF_SEEDS}
            after.append(self._corrections())
        keys = {"rays", "dp", "method"}
        self.section = self.plan_section("boundary", keys, after, **required)

    def _search(self, member: Member, dp: float) -> Step:
        given, turns = self.settings, member.options["turns"]
        settings = member.tracking | given.model_dump(include={"rays", "method"})
        settings |= {"turns": turns, "dp": dp, "engine": self.config.engine}
        survivors = given.rays * (100 if given.method == "scan" else 8)
        resources = fixed_resources(500, survivors * turns * SECONDS_PER_TURN)
        label = f"{member.step_label}-{given.method}"
        return self.steps.add("search", label, settings, after=[member.ring], resources=resources)

    def _corrections(self) -> Step:
        """Also names each seed's lattice as a result."""
        groups = list(dict.fromkeys(seed.group for seed in self.seeds))
        alike = Counter(file_label(group).lower() for group in groups)
        cases = []
        for seed in self.seeds:
            name = file_label(seed.group)
            name += f"_{groups.index(seed.group) + 1}" if alike[name.lower()] > 1 else ""
            file = f"seeds/{name}-{seed.seed}.json"
            self.results[file] = seed.ring / "ring.json"
            label = {"lattice": seed.name, "group": seed.group, "seed": seed.seed, "file": file}
            cases.append((label, seed.ring))
        step = self.gather("correction_tables", cases)
        self.results |= {name: step / name for name in ("corrections.csv", "instruments.csv")}
        return step
