"""scikit-learn's multilayer perceptron, trained by Adam until its validation loss stops falling."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier

from quarkring.learn.archive import Arrays
from quarkring.learn.dataset import Dataset, Rows
from quarkring.learn.preprocessing import FIT_ROWS, Preprocessing
from quarkring.learn.stopping import log_loss
from quarkring.progress import progress

Layers = list[tuple[np.ndarray, np.ndarray]]
AVERAGED_EVERY = 32  # batches


def _log_odds(layers: Layers, rows: np.ndarray) -> np.ndarray:
    for weights, biases in layers[:-1]:
        rows = np.maximum(rows @ weights + biases, 0)
    return (rows @ layers[-1][0] + layers[-1][1])[:, 0].astype(float)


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
    settings: Mapping[str, Any],
    rows: Rows,
    loss: Callable[[Layers], float],
    random: np.random.RandomState,
) -> tuple[float, Layers]:
    """The lowest loss of any epoch, and the layers that gave it."""
    network = MLPClassifier(
        settings["hidden"],
        alpha=settings["l2"],
        batch_size=min(settings["batch"], len(rows)),
        learning_rate_init=settings["learning_rate"],
        shuffle=False,
        random_state=random,
    )
    lowest, best, waited = np.inf, Layers(), 0
    for _ in progress(range(settings["epochs"]), what="training", unit="epochs at most"):
        layers = _epoch(network, rows, random)
        now = loss(layers)
        lowest, best, waited = (now, layers, 0) if now < lowest else (lowest, best, waited + 1)
        if waited == settings["patience"]:
            break
    return lowest, best


def train(
    settings: Mapping[str, Any],
    rows: Rows,
    validation: np.ndarray,
    loss: Callable[[np.ndarray], float],
) -> dict[str, np.ndarray]:
    """The layers of lowest `loss`, a function of the validation rows' log-odds. Rows are scaled."""
    rows = Rows(rows.features, rows.label, rows.relative_weight)
    # A network of a few nodes often starts with one dead, so the best of several starts is kept.
    random = np.random.RandomState(settings["seed"])
    starts = [
        _start(settings, rows, lambda layers: loss(_log_odds(layers, validation)), random)
        for _ in range(settings["starts"])
    ]
    arrays: dict[str, np.ndarray] = {}
    for number, (weights, biases) in enumerate(min(starts, key=lambda start: start[0])[1]):
        arrays |= {f"weights/{number}": weights, f"biases/{number}": biases}
    return arrays


def scorer(settings: Mapping[str, Any], arrays: Arrays) -> Callable[[np.ndarray], np.ndarray]:
    """A function from scaled rows to log-odds."""
    count = len(settings["hidden"]) + 1
    layers = [(arrays[f"weights/{number}"], arrays[f"biases/{number}"]) for number in range(count)]
    return partial(_log_odds, layers)


def fit(settings: Mapping[str, Any], dataset: Dataset) -> dict[str, np.ndarray]:
    projection = Preprocessing.standard(
        dataset.rows("train", 0, FIT_ROWS).features, settings["pca"]
    )
    rows, validation = dataset.rows("train", 0, settings["events"]), dataset.rows("validation")
    scaled = Rows(projection(rows.features), rows.label, rows.weight)
    loss = partial(log_loss, validation)
    return projection.state() | train(settings, scaled, projection(validation.features), loss)


def voter(
    settings: Mapping[str, Any], names: Sequence[str], arrays: Arrays
) -> Callable[[np.ndarray], np.ndarray]:
    projection, log_odds = Preprocessing.from_state(arrays), scorer(settings, arrays)
    return lambda features: np.tanh(log_odds(projection(features)) / 2)
