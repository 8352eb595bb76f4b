"""How figures and pages name a scan's keys, values and score."""

from typing import Any

# Each study's column, and its axis.
SCORES = {
    "tagging": ("eff", "effective tagging efficiency (%)"),
    "aperture": ("accuracy", "accuracy (%)"),
}
ROWS = {"tagging": "events", "aperture": "particles"}
_KEYS = {
    "C": "penalty C",
    "events": "training {rows}",
    "events_per_member": "{rows} per member",
    "kernel.depth": "depth (operations)",
    "kernel.layers": "layers",
    "kernel.shots": "shots per overlap",
    "max_iter": "evaluations",
    "noise": "simulated device",
    "pca": "principal components",
}
_UNSET = {"shots": "exact", "noise": "ideal", "pca": "all", "events": "all", "dataset": "complex"}


def axis_label(key: str, study: str) -> str:
    return _KEYS[key].format(rows=ROWS[study]) if key in _KEYS else key


def value_label(key: str, value: Any) -> str:
    if value is None or value != value:  # which a table turns into NaN
        return _UNSET.get(key.rpartition(".")[2], "null")
    return f"{value:,.10g}" if type(value) in (int, float) else str(value)
