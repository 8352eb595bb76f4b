"""From a spec to the steps that train it: pca → kernel → train → predict, or fit."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from quarkring.workflow.config.sections import Config, training_rows
from quarkring.workflow.config.specs import CircuitSpec, EnsembleSpec, FitSpec, Spec, VQCSpec
from quarkring.workflow.digests import digest
from quarkring.workflow.plan.inputs import find_function
from quarkring.workflow.plan.resources import EnsembleResources, JobResources, fit_size, fixed
from quarkring.workflow.plan.steps import Step, Steps

QUANTUM_FITS = ("vqc", "tracks")
_STUDY_KEYS = {"dataset", "repeat", "n_test", "n_validation"}


@dataclass(frozen=True)
class Data:
    """A dataset as the shared rules see it."""

    step: Step
    features: int  # at most
    n_train: int
    scored: dict[str, int | None]  # the rows of each split to vote on; None for all
    scored_total: int


@dataclass(frozen=True)
class ModelSteps:
    """Where a model's results will be."""

    dataset: str
    settings: dict[str, Any]
    n_train: int
    arrays: list[str]  # archives that together hold the model
    votes: list[str]
    audit: list[str]  # one file for a quantum model
    seconds: list[str]
    applying: JobResources = field(compare=False)  # for a million rows

    @property
    def is_ensemble(self) -> bool:
        return self.settings["type"] == "ensemble"


def described(models: dict[str, ModelSteps]) -> list[dict[str, Any]]:
    """What a page says of each model."""
    return [
        {"name": name, "settings": model.settings, "audit": model.audit, "arrays": model.arrays}
        for name, model in models.items()
    ]


def model_seed(config: Config, spec: Spec) -> int:
    return int(digest([config.seed, spec.repeat]), 16) % 2**31


def plan_model(
    steps: Steps, config: Config, spec: Spec, data: Data, owner: str, keep_kernels: bool
) -> ModelSteps:
    if isinstance(spec, EnsembleSpec):
        return _plan_ensemble(steps, config, spec, data, owner, keep_kernels)
    assert isinstance(spec, FitSpec)
    events, dataset = training_rows(spec, data.n_train), {"dataset": data.step.folder}
    settings = spec.model_dump(exclude=_STUDY_KEYS)
    settings |= {"events": events, "seed": model_seed(config, spec)}
    if spec.type in QUANTUM_FITS:
        settings["engine"] = config.engine
    size = fit_size(spec, events, data.features)
    tag = f"{spec.type}-{events}"
    own = {}
    if isinstance(spec, VQCSpec) and spec.ansatz:
        own["circuit"], settings["source"] = find_function(
            f"{owner}.ansatz", spec.ansatz, spec.options
        )
    fit = steps.add("fit", tag, settings | {"rows": data.scored}, dataset | own, size, owner)
    audit = []
    if spec.type in QUANTUM_FITS:
        inputs = dataset | {"arrays": fit / "arrays.npz"}
        audit = [steps.add("audit", tag, settings, inputs) / "audit.json"]
    arrays, votes = [fit / "arrays.npz"], [fit / "votes.npz"]
    return ModelSteps(
        data.step.folder,
        settings,
        events,
        arrays,
        votes,
        audit,
        [fit / "seconds.json"],
        fixed(1000, 300),
    )


def _plan_ensemble(
    steps: Steps, config: Config, spec: EnsembleSpec, data: Data, owner: str, keep_kernels: bool
) -> ModelSteps:
    sizes, events = EnsembleResources(spec, data.features), spec.events_per_member
    kernel = spec.kernel.model_dump(exclude={"scale", "median", "options"}, exclude_none=True)
    kernel["engine"] = config.engine
    inputs = {"dataset": data.step.folder}
    scaling: dict[str, Any] = {"pca": spec.pca, "scale": spec.kernel.scale}
    own = {}
    if isinstance(spec.kernel, CircuitSpec):
        key, kernel["map"] = f"{owner}.kernel.map", "circuit"
        own["circuit"], scaling["source"] = find_function(key, spec.kernel.map, spec.kernel.options)
    if spec.kernel.map == "qubit":
        kernel["seed"] = model_seed(config, spec)
    shape = "x".join(str(kernel[key]) for key in ("depth", "qubits", "layers") if key in kernel)
    tag = "-".join(filter(None, [kernel["map"], shape, f"pca{spec.pca}" if spec.pca else ""]))

    # The scale is chosen on exact overlaps, and the audit is of probabilities before sampling.
    if spec.kernel.scale == "auto" or own:
        ideal = {key: value for key, value in kernel.items() if key not in ("shots", "noise")}
        scaling |= {"kernel": ideal, "median": spec.kernel.median}
    projection = (
        steps.add("pca", tag, scaling, inputs | own, sizes.sample, owner) / "projection.npz"
    )
    audited = {"type": "ensemble", "kernel": {k: v for k, v in kernel.items() if k != "shots"}}
    if spec.kernel.shots:
        kernel["random_state"] = model_seed(config, spec)
    audit = steps.add("audit", tag, audited, inputs | {"arrays": projection}, sizes.sample, owner)

    inputs = inputs | {"projection": projection}
    arrays, votes, seconds = [projection], [], []
    keep = keep_kernels and sizes.gram_gb <= config.keep_kernels_gb
    for first in range(0, spec.members, sizes.shard):
        members = list(range(first, min(first + sizes.shard, spec.members)))
        name = f"{tag}-{events}-members-{first}-{members[-1]}"
        shard = {"kernel": kernel, "members": members, "events": events}
        size, kept = sizes.train(len(members)), {}
        grams = steps.add("kernel", name, shard, inputs, size, owner)
        # What was kept stays in use, or an ensemble that outgrows the limit would be trained anew.
        if keep or Path(grams / "grams.npz").exists():
            kept = {"grams": grams / "grams.npz", "seconds": grams / "seconds.json"}
        boosting = shard | {"generations": spec.generations, "C": spec.C}
        train = steps.add("train", name, boosting, inputs, size, owner, kept)
        predict = steps.add(
            "predict",
            name,
            {"kernel": kernel, "rows": data.scored, "vote": spec.vote},
            inputs | {"members": train / "members.npz"},
            sizes.predict(len(members), data.scored_total),
            owner,
        )
        arrays.append(train / "members.npz")
        votes.append(predict / "votes.npz")
        seconds += [train / "seconds.json", predict / "seconds.json"]
    settings = spec.model_dump(exclude=_STUDY_KEYS) | {"kernel": kernel}
    settings["scale"] = spec.kernel.scale
    if own:
        settings["source"] = scaling["source"]
    total = spec.members * events
    audits, applying = [audit / "audit.json"], sizes.applying
    return ModelSteps(data.step.folder, settings, total, arrays, votes, audits, seconds, applying)
