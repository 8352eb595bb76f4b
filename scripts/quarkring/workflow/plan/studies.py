"""The steps and results of the `studies` target: scans, and the few figures that are no scan."""

from collections.abc import Callable, Mapping
from typing import Any

from quarkring import registry
from quarkring.resources import fixed_resources
from quarkring.workflow.config.sections import DRAWINGS, Config
from quarkring.workflow.plan.aperture import AperturePlan
from quarkring.workflow.plan.pages import plan_section
from quarkring.workflow.plan.scan import ScanPlan
from quarkring.workflow.plan.steps import Step, Steps
from quarkring.workflow.plan.tagging import TaggingPlan


class StudiesPlan:
    """`plans` gives the plans of "tagging" and "aperture", which are made only if needed."""

    def __init__(
        self, steps: Steps, config: Config, defaults: Config, plans: Mapping[str, Callable[[], Any]]
    ) -> None:
        self.steps, self.config, self._plans = steps, config, plans
        self.scans = {
            name: ScanPlan(
                name,
                scan,
                plans[scan.study](),
                getattr(defaults, scan.study) if name in defaults.studies.scans else None,
            )
            for name, scan in config.studies.scans.items()
            if self._asked_for(name, scan.study) and scan.study in plans
        }
        measured = {name: scan.step() for name, scan in self.scans.items() if scan.points}
        # The path in the cache of each figure's files, but for their suffixes.
        self.figures = {name: step / "scan" for name, step in measured.items()}
        self._after = [*measured.values(), *(a for s in self.scans.values() for a in s.audits)]
        self.binned: str | None = None  # the tagger of figure 7 and Table 1
        self.circuits: list[dict[str, Any]] = []
        if self._asked_for("binning") and "tagging" in plans:
            measured |= self._plan_binning(plans["tagging"]())
        for name, settings in (("wigner", {}), ("ghz", {"seed": config.seed})):
            if self._asked_for(name):
                self._add_figure(name, steps.add(name, name, settings), name)
        if self._asked_for("circuits"):
            self._plan_circuits()

        rows = config.tagging.n_test + config.tagging.n_validation
        points = {"points": {name: step / "points.npz" for name, step in measured.items()}}
        resources = fixed_resources(300 + rows * 1e-3)
        claims = steps.add(
            "claims", "all", points, after=list(measured.values()), resources=resources
        )
        self.results = {"claims.csv": claims / "claims.csv"} | {
            name + suffix: path + suffix
            for name, path in self.figures.items()
            for suffix in (".csv", ".png", ".pdf")
        }
        self.section = plan_section(steps, "studies", self._page_settings(), [claims, *self._after])

    def _asked_for(self, name: str, group: str | None = None) -> bool:
        return bool({"all", group or DRAWINGS[name], name} & set(self.config.studies.run))

    def _add_figure(self, name: str, step: Step, stem: str) -> None:
        self.figures[name] = step / stem
        self._after.append(step)

    def _plan_binning(self, tagging: TaggingPlan) -> dict[str, Step]:
        if not tagging.ensembles:
            return {}
        self.binned = tagging.ensembles[0]
        model = tagging.models[self.binned]
        step = self.steps.add(
            "binning",
            self.binned,
            {"model": self.binned, "models": list(tagging.models), "source": tagging.source},
            after=[model.dataset, *model.steps.votes, *model.steps.audit],
            resources=tagging.scoring,
        )
        for name in ("binning", "dilution"):
            self._add_figure(name, step, name)
        return {"binning": step}

    def _plan_circuits(self) -> None:
        """Each different circuit, under the name of the first model that has it."""
        drawn = []
        for study, planned in self._plans.items():
            plan: TaggingPlan | AperturePlan = planned()
            for name, model in plan.models.items():
                if (shape := model.spec.circuit_settings) is None or shape in drawn:
                    continue
                drawn.append(shape)
                figure = f"circuit_{study}_{name}"
                step = self.steps.add(
                    "circuits",
                    figure,
                    {"name": name, "models": list(plan.models), "model": model.steps.settings},
                    after=model.steps.state[:1],
                    modules=[
                        registry.module_name(model.spec.type, "drawing"),
                        *model.steps.modules,
                    ],
                )
                self._add_figure(figure, step, "circuit")
                self.circuits.append(
                    {"name": figure, "model": name, "study": study, "shape": shape}
                )

    def _page_settings(self) -> dict[str, Any]:
        config = self.config
        shown = config.studies.model_dump(exclude={"scans"})
        shown |= {f"scans.{name}": plan.scan.model_dump() for name, plan in self.scans.items()}
        return {
            "config": shown,
            "scans": [plan.summary() for plan in self.scans.values()],
            "figures": self.figures,
            "circuits": self.circuits,
            "binned": self.binned,
            "simulated": config.tagging.simulated,
            "shuffled": config.tagging.shuffle_labels or config.aperture.shuffle_labels,
        }
