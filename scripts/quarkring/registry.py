"""Which module implements each kind of model and kernel.

They are imported by name, so that a job pays for, and is rerun by, only the ones that it uses.

A model's module has `voter(settings, names, arrays)`, which gives a function from a dataset's
features to votes; `fit(settings, dataset)`, which gives those arrays; and, if it is a quantum
model, `audit(settings, names, arrays, features)`.
"""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

MODELS = {
    "ensemble": "learn.ensemble.model",
    "vqc": "learn.vqc.model",
    "tracks": "tagging.track_tagger.model",
    "bdt": "learn.baselines.bdt.model",
    "mlp": "learn.baselines.mlp.model",
}
TRACK_BASELINES = (
    "tagging.track_tagger.baselines"  # stands in for a model with `use_tracks`, and calls it
)
KERNELS = {
    "gaussian": ("quantum.gaussian.kernel", "GaussianKernel"),
    "qubit": ("quantum.qubit.kernel", "QubitKernel"),
    "circuit": ("quantum.qubit.user_circuits", "stored_kernel"),
}
ALL_MODULES = (*MODELS.values(), TRACK_BASELINES, *(module for module, _ in KERNELS.values()))


def modules(settings: Mapping[str, Any]) -> list[str]:
    """The modules that a job with these settings imports by name."""
    model = [MODELS[settings["type"]]] if "type" in settings else []
    model += [TRACK_BASELINES] if settings.get("use_tracks") else []
    return model + ([KERNELS[settings["kernel"]["map"]][0]] if "kernel" in settings else [])


def model_module(settings: Mapping[str, Any]) -> Any:
    name = TRACK_BASELINES if settings.get("use_tracks") else MODELS[settings["type"]]
    return import_module(f"quarkring.{name}")


def kernel_module(settings: Mapping[str, Any]) -> Any:
    return import_module(f"quarkring.{KERNELS[settings['map']][0]}")


def make_kernel(settings: Mapping[str, Any], arrays: Mapping[str, Any]) -> Any:
    """`arrays` are those that the `pca` rule stored, among which is a user's own circuit."""
    arguments = dict(settings) | ({"circuit": arrays["circuit"]} if "circuit" in arrays else {})
    return getattr(kernel_module(settings), KERNELS[arguments.pop("map")][1])(**arguments)
