"""The studies that a config asks for: scans, and the few figures that are no scan."""

from typing import Any

from quarkring.studies.labels import ROWS
from quarkring.workflow.config.sections import DRAWINGS, Config
from quarkring.workflow.config.specs import EnsembleSpec, Spec
from quarkring.workflow.plan.aperture import AperturePlan
from quarkring.workflow.plan.scan import ScanPlan
from quarkring.workflow.plan.steps import sorted_keys
from quarkring.workflow.plan.tagging import TaggingPlan


def _span(numbers: list[int]) -> str:
    low, high = min(numbers), max(numbers)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def _sizes(plan: ScanPlan) -> str:
    """How large a scan is, to set beside the paper's."""
    unit = ROWS[plan.scan.study]
    parts = []
    if ensembles := [spec for spec in plan.specs if isinstance(spec, EnsembleSpec)]:
        members = _span([spec.members for spec in ensembles])
        each = _span([spec.events_per_member for spec in ensembles])
        parts += [f"{members} member{'s' * (members != '1')} of {each} {unit}"]
        if components := [spec.pca for spec in ensembles if spec.pca]:
            parts += [f"{_span(components)} components"]
    if len(ensembles) < len(plan.specs):
        parts += [f"{_span([point['n_train'] for point in plan.points])} training {unit}"]
    if evaluations := [spec.max_iter for spec in plan.specs if hasattr(spec, "max_iter")]:
        parts += [f"{_span(evaluations)} evaluations"]
    return ", ".join([*parts, f"{plan.scan.repeats} run{'s' * (plan.scan.repeats > 1)}"])


class StudiesPlan:
    def __init__(self, defaults: Config, tagging: TaggingPlan, aperture: AperturePlan) -> None:
        self.tagging, self.aperture, self.settings = tagging, aperture, tagging.config.studies
        self.planned = {
            name: ScanPlan(
                name,
                scan,
                tagging if scan.study == "tagging" else aperture,
                getattr(defaults, scan.study) if name in defaults.studies.scans else None,
            )
            for name, scan in self.settings.scans.items()
            if self._asked_for(name, scan.study)
        }
        self.scans = {name: plan for name, plan in self.planned.items() if plan.points}
        self.binned = next(iter(tagging.ensembles), None)  # the tagger of figure 7 and Table 1
        self.circuits = self._circuits()
        possible = {"binning": self.binned, "circuits": self.circuits}
        self.drawings = [
            name
            for name, group in DRAWINGS.items()
            if self._asked_for(name, group) and possible.get(name, True)
        ]
        self.measured = [*self.scans, *{"binning"} & set(self.drawings)]

    def files(self, *suffixes: str) -> list[str]:
        """Those of every figure in results/studies."""
        several = {
            "binning": ["binning", "dilution"],
            "circuits": [circuit["name"] for circuit in self.circuits],
        }
        names = [
            each for name in (*self.scans, *self.drawings) for each in several.get(name, [name])
        ]
        return [f"results/studies/{name}{suffix}" for name in names for suffix in suffixes]

    def _asked_for(self, name: str, group: str) -> bool:
        return bool({"all", group, name} & set(self.settings.run))

    def _circuits(self) -> list[dict[str, Any]]:
        """Each different circuit, under the name of the first model that has it."""
        found: dict[str, dict[str, Any]] = {}
        for study, plan in (("tagging", self.tagging), ("aperture", self.aperture)):
            for name, model in plan.models.items():
                if (shape := _shape(plan.settings.models[name])) and repr(shape) not in found:
                    found[repr(shape)] = {
                        "name": f"circuit_{study}_{name}",
                        "model": name,
                        "study": study,
                        "models": list(plan.models),
                        "settings": model.settings,
                        "arrays": model.arrays[0],
                    }
        return sorted_keys(list(found.values()))

    @property
    def audited(self) -> list[list[str]]:
        """Each scan's name beside each of its audits."""
        return [[name, audit] for name, plan in self.scans.items() for audit in plan.audited]

    @property
    def section(self) -> dict[str, Any]:
        scans = [
            plan.scan.model_dump(include={"study", "on_training", "draw", "repeats"})
            | {"name": name, "x": plan.scan.x, "by": plan.scan.by_key}
            | {"sizes": _sizes(plan) if plan.points else "", "left_out": list(plan.left_out)}
            for name, plan in self.planned.items()
        ]
        shown = self.settings.model_dump(exclude={"scans"})
        shown |= {f"scans.{name}": plan.scan.model_dump() for name, plan in self.planned.items()}
        circuits = self.circuits if "circuits" in self.drawings else []
        return sorted_keys(
            {
                "template": "studies",
                "config": shown,
                "scans": scans,
                "drawings": self.drawings,
                "circuits": circuits,
                "binned": self.binned,
                "audited": self.audited,
                "simulated": self.tagging.simulated,
                "shuffled": any(
                    plan.settings.shuffle_labels for plan in (self.tagging, self.aperture)
                ),
            }
        )


def _shape(spec: Spec) -> dict[str, Any] | None:
    """The keys that decide what a model's circuit looks like. None for a model with no circuit."""
    if isinstance(spec, EnsembleSpec):
        keys = {"map", "depth", "qubits", "layers", "options"}
        return spec.kernel.model_dump(include=keys) | {"pca": spec.pca}
    if spec.type == "vqc":
        keys = {"encoding", "layers", "ansatz", "options", "pca"}
        return spec.model_dump(include=keys) | {"dataset": spec.particles}
    return None
