"""A trained ensemble as the workflow stores it: its preprocessing, and its members by number."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from quarkring.learn.ensemble.graph import traced_vote
from quarkring.learn.ensemble.inputs import KernelInputs
from quarkring.learn.ensemble.kernels import make_kernel
from quarkring.learn.ensemble.members import StoredMembers
from quarkring.learn.ensemble.predictor import EnsemblePredictor
from quarkring.learn.model import Model, Settings, compare_engines, not_exported

CHECKED_ROWS, CHECKED_EVENTS = 6, 2


class EnsembleModel(Model):
    """It has no `fit`, since the `pca`, `kernel` and `train` rules each make a part of it."""

    @cached_property
    def preprocessing(self) -> KernelInputs:
        return KernelInputs.from_state(self.feature_names, self.state)

    @classmethod
    def user_function(cls, settings: Settings) -> str | None:
        source = settings["kernel"].get("source")
        return source and f"{source['file']}:{source['function']}"

    @property
    def is_odd(self) -> bool:
        return bool(self.settings["kernel"].get("sets", {}).get("signed"))

    @cached_property
    def predictor(self) -> EnsemblePredictor:
        kernel = make_kernel(self.settings["kernel"], self.state)
        members = StoredMembers(self.state)
        return EnsemblePredictor(kernel, members, self.settings.get("vote") == "margin")

    def decision_function(self, features: np.ndarray) -> np.ndarray:
        return self.predictor.vote(self.preprocessing(features))

    def decisions(self, features: np.ndarray) -> np.ndarray:
        """h [member, generation, row]."""
        return self.predictor.decisions(self.preprocessing(features))

    def traced_vote(self, xp: Any, features: Any) -> Any:
        kernel = self.settings["kernel"]
        if kernel["map"] != "gaussian":
            raise not_exported(f"an ensemble whose kernel has the map {kernel['map']}")
        if kernel["depth"] > 1 or kernel.get("shots"):
            why = "shots" if kernel.get("shots") else f"depth {kernel['depth']}"
            raise not_exported(f"an ensemble whose Gaussian kernel has {why}")
        return traced_vote(xp, self.preprocessing, self.predictor, features)

    def audit(self, features: np.ndarray) -> dict[str, Any]:
        rows = self.preprocessing(features)
        fast, reference = (
            make_kernel({**self.settings["kernel"], "engine": engine}, self.state)
            for engine in ("fast", "reference")
        )
        if self.preprocessing.sets:
            return _audit_sets(fast, reference, rows) | fast.device_record
        checked = rows[:CHECKED_ROWS]
        matrices = fast(checked, rows)[:, : len(checked)], reference(checked, checked.copy())
        return compare_engines(*matrices, "kernel values", reference.library) | fast.device_record


def _audit_sets(fast: Any, reference: Any, rows: np.ndarray) -> dict[str, Any]:
    """The exact sums of two events, and their tracks' overlaps with a few landmarks.

    `landmark_error` is the relative distance from the exact Gram matrix to the projected one.
    """
    tracks = rows[:CHECKED_EVENTS].reshape(CHECKED_EVENTS * fast.slots, -1)
    tracks, values, error = tracks[tracks[:, 0] != 0, 1:], [], {}
    for kernel in (fast, reference):
        sums = replace(kernel, landmarks=None)(rows[:CHECKED_EVENTS], rows[:CHECKED_EVENTS].copy())
        found = kernel.kernel(tracks, fast.landmarks[:CHECKED_ROWS]) if fast.is_linear else []
        values.append(np.append(sums / fast.slots, found))
    if fast.is_linear:
        exact = replace(fast, landmarks=None)(rows, rows.copy())
        error["landmark_error"] = float(np.linalg.norm(fast(rows) - exact) / np.linalg.norm(exact))
    return compare_engines(values[0], values[1], "kernel values", reference.library) | error


MODEL = EnsembleModel
