"""A trained ensemble as the workflow stores it: its preprocessing, and its members by number."""

from functools import cached_property
from typing import Any

import numpy as np

from quarkring.learn.ensemble.kernels import make_kernel
from quarkring.learn.ensemble.members import StoredMembers
from quarkring.learn.ensemble.predictor import EnsemblePredictor
from quarkring.learn.model import Model, compare_engines
from quarkring.learn.preprocessing import Preprocessing

CHECKED_ROWS = 6


class EnsembleModel(Model):
    """It has no `fit`, since the `pca`, `kernel` and `train` rules each make a part of it."""

    @cached_property
    def preprocessing(self) -> Preprocessing:
        return Preprocessing.from_state(self.state)

    @cached_property
    def predictor(self) -> EnsemblePredictor:
        kernel, members = (
            make_kernel(self.settings["kernel"], self.state),
            StoredMembers(self.state),
        )
        return EnsemblePredictor(kernel, members, self.settings.get("vote") == "margin")

    def decision_function(self, features: np.ndarray) -> np.ndarray:
        return self.predictor.vote(self.preprocessing(features))

    def decisions(self, features: np.ndarray) -> np.ndarray:
        """h [member, generation, row]."""
        return self.predictor.decisions(self.preprocessing(features))

    def audit(self, features: np.ndarray) -> dict[str, Any]:
        rows = self.preprocessing(features)
        fast, reference = (
            make_kernel({**self.settings["kernel"], "engine": engine}, self.state)
            for engine in ("fast", "reference")
        )
        checked = rows[:CHECKED_ROWS]
        matrices = fast(checked, rows)[:, : len(checked)], reference(checked, checked.copy())
        return compare_engines(*matrices, "kernel values", reference.library) | fast.device_record


MODEL = EnsembleModel
