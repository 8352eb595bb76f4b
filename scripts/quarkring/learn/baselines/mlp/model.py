"""scikit-learn's multilayer perceptron, trained by Adam until its validation loss stops falling."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier

from quarkring.learn.baselines.model import (
    BaselineModel,
    ValidationLoss,
    training_and_validation,
    validation_loss,
)
from quarkring.learn.dataset import Dataset, Rows
from quarkring.learn.early_stopping import EarlyStopping
from quarkring.learn.model import Settings
from quarkring.learn.preprocessing import FIT_ROWS, Preprocessing
from quarkring.progress import progress

Layers = list[tuple[np.ndarray, np.ndarray]]
AVERAGED_EVERY = 32  # batches


def _forward(xp: Any, layers: Layers, rows: Any) -> Any:
    for number, (weights, biases) in enumerate(layers):
        rows = xp.clip(rows, 0.0, None) if number else rows
        rows = rows @ xp.asarray(weights) + xp.asarray(biases)
    return rows


def _log_odds(layers: Layers, rows: np.ndarray) -> np.ndarray:
    return np.asarray(_forward(np, layers, rows)[:, 0], float)


def _epoch(network: MLPClassifier, rows: Rows, random: np.random.RandomState) -> Layers:
    """One pass, and the mean of the layers along it, which is free of the noise of Adam's steps."""
    step = AVERAGED_EVERY * network.batch_size
    count = max(1, len(rows) // step)
    sums = None
    for part in np.split(random.permutation(len(rows)), step * np.arange(1, count)):
        weight = rows.weight[part].astype(np.float32)
        network.partial_fit(rows.features[part], rows.label[part], weight, classes=[-1, 1])
        arrays = network.coefs_ + network.intercepts_
        for array in arrays:  # a dead node's weights decay to subnormal numbers, which are slow
            array[np.abs(array) < 1e-12] = 0
        sums = [
            total + array for total, array in zip(sums or [0] * len(arrays), arrays, strict=True)
        ]
    means, depth = [total / count for total in sums or []], len(network.coefs_)
    return list(zip(means[:depth], means[depth:], strict=True))


def _start(
    settings: Settings,
    rows: Rows,
    loss: Callable[[Layers], float],
    random: np.random.RandomState,
) -> EarlyStopping:
    """One training from new weights."""
    network = MLPClassifier(
        settings["hidden"],
        alpha=settings["l2"],
        batch_size=min(settings["batch"], len(rows)),
        learning_rate_init=settings["learning_rate"],
        shuffle=False,
        random_state=random,
    )
    stopping = EarlyStopping(settings["patience"])
    for _ in progress(range(settings["epochs"]), what="training", unit="epochs at most"):
        layers = _epoch(network, rows, random)
        if stopping.should_stop(loss(layers), layers):
            break
    return stopping


class MLPModel(BaselineModel):
    is_tree = False

    @classmethod
    def train(
        cls, settings: Settings, rows: Rows, validation: np.ndarray, loss: ValidationLoss
    ) -> dict[str, np.ndarray]:
        rows = replace(rows, weight=rows.relative_weight)
        # A network of a few nodes often starts with one dead, so the best start of several is kept.
        random = np.random.RandomState(settings["seed"])
        starts = [
            _start(settings, rows, lambda layers: loss(_log_odds(layers, validation)), random)
            for _ in range(settings["starts"])
        ]
        state: dict[str, np.ndarray] = {}
        for number, (weights, biases) in enumerate(min(starts, key=lambda run: run.lowest).best):
            state |= {f"weights/{number}": weights, f"biases/{number}": biases}
        return state

    @classmethod
    def fit(cls, settings: Settings, dataset: Dataset) -> dict[str, np.ndarray]:
        sample = dataset.rows("train", 0, FIT_ROWS).features
        preprocessing = Preprocessing.standard(sample, settings["pca"], dataset.names)
        rows, validation = (
            replace(raw, features=preprocessing(raw.features))
            for raw in training_and_validation(settings, dataset)
        )
        trained = cls.train(settings, rows, validation.features, validation_loss(validation))
        return preprocessing.state() | trained

    @cached_property
    def _layers(self) -> Layers:
        numbers = range(len(self.settings["hidden"]) + 1)
        return [(self.state[f"weights/{n}"], self.state[f"biases/{n}"]) for n in numbers]

    @cached_property
    def _preprocessing(self) -> Preprocessing:
        return Preprocessing.from_state(self.state)

    def log_odds(self, rows: np.ndarray) -> np.ndarray:
        return _log_odds(self._layers, rows)

    def traced_log_odds(self, xp: Any, rows: Any) -> Any:
        return _forward(xp, self._layers, rows)

    def traced_vote(self, xp: Any, features: Any) -> Any:
        return super().traced_vote(xp, self._preprocessing.traced(xp, features))

    def decision_function(self, features: np.ndarray) -> np.ndarray:
        return super().decision_function(self._preprocessing(features))


MODEL = MLPModel
