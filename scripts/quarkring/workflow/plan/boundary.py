"""The steps and results of the `boundary` target: each lattice at each momentum offset."""

from quarkring.resources import fixed_resources
from quarkring.workflow.config.sections import Config
from quarkring.workflow.plan.pages import plan_section
from quarkring.workflow.plan.rings import SECONDS_PER_TURN, lattices, plan_ring, ring_files
from quarkring.workflow.plan.steps import Step, Steps

TABLES = ("summary.csv", "points.csv", "inner_losses.csv", "survival.parquet")


class BoundaryPlan:
    def __init__(self, steps: Steps, config: Config) -> None:
        self.steps, self.config, given = steps, config, config.aperture
        rings = {name: plan_ring(steps, given, file) for name, file in lattices(given).items()}
        self.searches = {
            (name, dp): self._search(ring, dp) for name, ring in rings.items() for dp in given.dp
        }
        cases = {"cases": [list(case) for case in self.searches]}
        tables = steps.add("boundary_tables", "all", cases, after=list(self.searches.values()))
        figures = steps.add("boundary_figures", "all", {"turns": given.turns}, after=[tables])
        self.results = {name: tables / name for name in TABLES} | {"_figures": figures / "figures"}

        shown = given.model_dump(include={"lattice", "load", "turns", "rays", "dp", "method"})
        shown |= given.tracking | {"engine": config.engine}
        self.section = plan_section(
            steps,
            "boundary",
            {"config": shown, "lattices": list(rings)},
            [tables, figures, *rings.values()],
            files=[file for ring in rings.values() for file in ring_files(ring)],
        )

    def _search(self, ring: Step, dp: float) -> Step:
        given = self.config.aperture
        settings = given.tracking | given.model_dump(include={"turns", "rays", "method"})
        settings |= {"dp": dp, "engine": self.config.engine}
        survivors = given.rays * (100 if given.method == "scan" else 8)
        resources = fixed_resources(500, survivors * given.turns * SECONDS_PER_TURN)
        label = f"{ring.name.rpartition('-')[0]}-{given.method}"
        return self.steps.add("search", label, settings, after=[ring], resources=resources)
