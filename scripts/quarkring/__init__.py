"""Quantum machine learning for B flavour tagging and dynamic aperture."""

from importlib import import_module
from pathlib import Path
from typing import Any

__version__ = "0.1.0"

# A wheel has the workflow inside the library, and a checkout has it two folders up.
_LIBRARY = Path(__file__).resolve().parent
SNAKEFILE = (
    _LIBRARY / "packaged" if (_LIBRARY / "packaged").is_dir() else _LIBRARY.parents[1]
) / "Snakefile"

# Each name is imported on first use, so that nobody pays for Qiskit to read a file.
_MODULES = {
    "BoostedEnsemble": "learn.ensemble.estimator",
    "CircuitKernel": "quantum.qubit.circuit_kernel",
    "GaussianKernel": "quantum.gaussian.kernel",
    "GaussianStateKernel": "quantum.gaussian.own_states",
    "KernelSVC": "learn.ensemble.svc",
    "QubitKernel": "quantum.qubit.kernel",
    "SetKernel": "quantum.sets",
    "TrackSets": "tagging.track_tagger.sets",
    "TrackTagger": "tagging.track_tagger.estimator",
    "UserError": "errors",
    "VQC": "learn.vqc.estimator",
    "calibrate_on_control": "tagging.control.calibration",
    "find_aperture": "aperture.acceptance.search",
    "frequency_map": "aperture.acceptance.frequency_analysis",
    "kernel_report": "learn.kernel_report",
    "load_model": "learn.saved_model",
    "load_ring": "aperture.lattice.loading",
    "momentum_aperture": "aperture.acceptance.momentum",
    "optimise_aperture": "aperture.optimisation.optimise",
    "read_events": "tagging.events.read",
    "tagging_efficiency": "tagging.efficiency",
    "track": "aperture.tracking.track",
    "with_errors": "aperture.lattice.error_seeds.seed",
}
__all__ = [*_MODULES, "SNAKEFILE"]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'quarkring' has no attribute {name!r}")
    return getattr(import_module(f"quarkring.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
