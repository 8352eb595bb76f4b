"""The boosted decision trees of LightGBM, stopped early on validation rows."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import lightgbm
import numpy as np
from scipy.special import logit

from quarkring.fast.threads import thread_count
from quarkring.learn.archive import Arrays
from quarkring.learn.dataset import Dataset, Rows
from quarkring.learn.stopping import log_loss
from quarkring.progress import progress


def train(
    settings: Mapping[str, Any],
    rows: Rows,
    validation: np.ndarray,
    loss: Callable[[np.ndarray], float],
) -> dict[str, np.ndarray]:
    """The trees up to the lowest `loss`, a function of the validation rows' log-odds."""
    parameters = {
        "objective": "binary",
        "metric": "None",
        "learning_rate": settings["learning_rate"],
        "num_leaves": settings["leaves"],
        "min_data_in_leaf": settings["min_leaf"],
        "feature_fraction": settings["feature_fraction"],
        "lambda_l2": settings["l2"],
        "max_bin": settings["bins"],
        "extra_trees": settings["random_cuts"],
        "seed": settings["seed"],
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": thread_count(),
        "verbose": -1,
    }

    def metric(probability: np.ndarray, _: lightgbm.Dataset) -> tuple[str, float, bool]:
        return "loss", loss(logit(np.clip(probability, 1e-15, 1 - 1e-15))), False

    with progress(what="training", unit="trees at most", total=settings["trees"]) as bar:
        booster = lightgbm.train(
            parameters,
            lightgbm.Dataset(rows.features, rows.label > 0, weight=rows.relative_weight),
            settings["trees"],
            valid_sets=[lightgbm.Dataset(validation)],
            feval=metric,
            callbacks=[
                lightgbm.early_stopping(settings["patience"], verbose=False),
                lambda _: bar.update(),
            ],
        )
    return {"trees": np.frombuffer(booster.model_to_string().encode(), np.uint8)}


def scorer(settings: Mapping[str, Any], arrays: Arrays) -> Callable[[np.ndarray], np.ndarray]:
    """A function from rows to log-odds."""
    booster = lightgbm.Booster(model_str=arrays["trees"].tobytes().decode())
    return lambda rows: np.asarray(
        booster.predict(rows, raw_score=True, num_threads=thread_count())
    )


def fit(settings: Mapping[str, Any], dataset: Dataset) -> dict[str, np.ndarray]:
    rows, validation = dataset.rows("train", 0, settings["events"]), dataset.rows("validation")
    return train(settings, rows, validation.features, partial(log_loss, validation))


def voter(
    settings: Mapping[str, Any], names: Sequence[str], arrays: Arrays
) -> Callable[[np.ndarray], np.ndarray]:
    log_odds = scorer(settings, arrays)
    return lambda features: np.tanh(log_odds(features) / 2)
