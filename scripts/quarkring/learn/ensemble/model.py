"""A boosted ensemble as the workflow stores it: a projection, and members by number."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from quarkring.learn.archive import Arrays
from quarkring.learn.audit import CHECKED_ROWS, compare_engines
from quarkring.learn.ensemble.members import StoredMembers
from quarkring.learn.ensemble.predictor import EnsemblePredictor
from quarkring.learn.preprocessing import Preprocessing
from quarkring.registry import make_kernel


def voter(
    settings: Mapping[str, Any], names: Sequence[str], arrays: Arrays
) -> Callable[[np.ndarray], np.ndarray]:
    projection = Preprocessing.from_state(arrays)
    soft = settings.get("vote") == "margin"
    predictor = EnsemblePredictor(
        make_kernel(settings["kernel"], arrays), StoredMembers(arrays), soft
    )
    return lambda features: predictor.vote(projection(features))


def audit(
    settings: Mapping[str, Any], names: Sequence[str], arrays: Arrays, features: np.ndarray
) -> dict[str, Any]:
    rows = Preprocessing.from_state(arrays)(features)
    fast, reference = (
        make_kernel({**settings["kernel"], "engine": engine}, arrays)
        for engine in ("fast", "reference")
    )
    checked = rows[:CHECKED_ROWS]
    matrix = fast(checked, rows)[:, : len(checked)]
    return (
        compare_engines(
            matrix, reference(checked, checked.copy()), "kernel values", reference.library
        )
        | fast.device_record
    )
