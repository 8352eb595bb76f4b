"""The package of each kind of model.

A package has a `spec` module that defines `SPEC`, and a `model` module that defines `MODEL`. They
are imported by name, so that a job loads only its own model, and only that model's code reruns it.
"""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

PACKAGES = {
    "ensemble": "learn.ensemble",
    "vqc": "learn.vqc",
    "tracks": "tagging.track_tagger",
    "bdt": "learn.baselines.bdt",
    "svm": "learn.baselines.svm",
    "mlp": "learn.baselines.mlp",
}
EXPORTED = "tracks, bdt, mlp, and ensembles on the exact Gaussian kernel of depth 1"  # to ONNX
DEFAULT_TYPE = "ensemble"
# With `use_tracks`, this module's model gives a baseline the inputs of the track tagger.
_TRACK_INPUTS = "quarkring.tagging.track_tagger.baselines"


def module_name(model_type: str, part: str) -> str:
    return f"quarkring.{PACKAGES[model_type]}.{part}"


def load(model_type: str, part: str) -> Any:
    return import_module(module_name(model_type, part))


def model_modules(settings: Mapping[str, Any]) -> list[str]:
    """The modules that `model_class` imports for these settings."""
    wrapper = [_TRACK_INPUTS] if settings.get("use_tracks") else []
    return [*wrapper, module_name(settings["type"], "model")]


def model_class(settings: Mapping[str, Any]) -> Any:
    return import_module(model_modules(settings)[0]).MODEL


def all_model_modules() -> list[str]:
    return [_TRACK_INPUTS, *(module_name(name, "model") for name in PACKAGES)]
