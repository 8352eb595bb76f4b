"""The steps that make a target's section, and the pages that join sections."""

import platform
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from quarkring import __version__, registry
from quarkring.workflow.code import library_versions
from quarkring.workflow.digests import checksum
from quarkring.workflow.plan.steps import Step, Steps, with_ancestors
from quarkring.workflow.plan.training import PlannedModel

TRACKING_LIBRARIES = ("numba", "at", "cpymad")
OTHER_LIBRARIES = ("sklearn", "lightgbm", "qiskit", "qiskit_aer", "thewalrus", "pythia8mc")
ONLY_TRACKING = (
    "boundary_section",
    "lifetime_section",
    "frequency_map_section",
    "optimise_section",
)


def plan_section(
    steps: Steps,
    target: str,
    settings: dict[str, Any],
    after: Sequence[Step],
    models: Mapping[str, PlannedModel] | None = None,
    files: Iterable[str] = (),
    template: str = "",
) -> Step:
    """`models` are described in the section, and `files` are listed with their checksums."""
    described, after, modules = [], list(after), []
    for name, model in (models or {}).items():
        has_circuit = model.spec.circuit_settings is not None
        state = model.steps.state if has_circuit else []  # for its cost on hardware
        modules += [registry.module_name(model.spec.type, "hardware")] if has_circuit else []
        after += [*model.steps.audit, *state]
        files = [*files, *model.user_files]
        described.append(
            {
                "name": name,
                "settings": model.steps.settings,
                "audit": [step / "audit.json" for step in model.steps.audit],
                "state": [step / "state.npz" for step in state],
            }
        )
    sums = {steps.shown(file): checksum(file) for file in files}
    return steps.add(
        f"{target}_section",
        target,
        settings | {"models": described, "files": sums},
        after=after,
        files=_templates(steps, template or target),
        modules=sorted(set(modules)),
        script="section",
    )


def plan_page(steps: Steps, rule: str, label: str, sections: Sequence[Step]) -> Step:
    versions = {"Python": platform.python_version(), "quarkring": __version__}
    quantum = any(section.rule not in ONLY_TRACKING for section in sections)
    versions |= sorted(library_versions(TRACKING_LIBRARIES + OTHER_LIBRARIES * quantum).items())
    jobs = sorted([step.rule, step / "benchmark.tsv"] for step in with_ancestors(sections))
    settings = {"versions": versions, "benchmarks": jobs, "quantum": quantum}
    return steps.add(
        rule, label, settings, after=sections, files=_templates(steps, "page"), script="page"
    )


def _templates(steps: Steps, name: str) -> dict[str, list[str]]:
    folder = Path(steps.resource("report"))
    shared = [
        folder / "parts.html",
        *[folder / "control.html"] * (name == "tagging"),
        *sorted(folder.glob("*.yaml")),
        folder.parent / "published.yaml",
    ]
    return {"template": [str(folder / f"{name}.html")], "template_parts": list(map(str, shared))}
