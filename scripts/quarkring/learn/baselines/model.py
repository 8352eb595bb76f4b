"""What the classical baselines share: they give log-odds, and stop early on validation rows."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from quarkring.learn.dataset import Dataset, Rows
from quarkring.learn.early_stopping import held_out_rows
from quarkring.learn.metrics import summed_log_loss
from quarkring.learn.model import Model, Settings

ValidationLoss = Callable[[np.ndarray], float]  # of the log-odds of the validation rows


def training_and_validation(settings: Settings, dataset: Dataset) -> tuple[Rows, Rows]:
    """A model's `events`, of which the last are for early stopping."""
    events = settings["events"]
    fitted = events - held_out_rows(events, settings["validation_fraction"])
    return dataset.rows("train", 0, fitted), dataset.rows("train", fitted, events)


def validation_loss(rows: Rows) -> ValidationLoss:
    return lambda log_odds: summed_log_loss(rows.label, rows.weight, log_odds) / rows.weight.sum()


class BaselineModel(Model):
    is_tree: ClassVar[bool]  # trees take NaN as it is, and ignore a variable's scale

    @classmethod
    @abstractmethod
    def train(
        cls, settings: Settings, rows: Rows, validation: np.ndarray, loss: ValidationLoss
    ) -> dict[str, np.ndarray]:
        """The state with the lowest `loss`, from rows that need no more preprocessing."""

    @abstractmethod
    def log_odds(self, rows: np.ndarray) -> np.ndarray:
        """Of rows like those that `train` was given."""

    @abstractmethod
    def traced_log_odds(self, xp: Any, rows: Any) -> Any:
        """The same as [row, 1] of an ONNX graph."""

    def traced_vote(self, xp: Any, features: Any) -> Any:
        return xp.tanh(xp.astype(self.traced_log_odds(xp, features), xp.float64) / 2)

    @classmethod
    def fit(cls, settings: Settings, dataset: Dataset) -> dict[str, np.ndarray]:
        rows, validation = training_and_validation(settings, dataset)
        return cls.train(settings, rows, validation.features, validation_loss(validation))

    def decision_function(self, features: np.ndarray) -> np.ndarray:
        return np.tanh(self.log_odds(features) / 2)
