"""A boosted ensemble as the workflow stores it: a projection, and members by number."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from quarkring.learn.archive import Arrays
from quarkring.learn.audit import CHECKED_ROWS, verdict
from quarkring.learn.ensemble.members import StoredMembers
from quarkring.learn.ensemble.predictor import Jury
from quarkring.learn.preprocessing import Projection
from quarkring.registry import make_kernel


def voter(
    settings: Mapping[str, Any], names: Sequence[str], arrays: Arrays
) -> Callable[[np.ndarray], np.ndarray]:
    projection = Projection.from_state(arrays)
    soft = settings.get("vote") == "margin"
    jury = Jury(make_kernel(settings["kernel"], arrays), StoredMembers(arrays), soft)
    return lambda features: jury.vote(projection(features))


def audit(
    settings: Mapping[str, Any], names: Sequence[str], arrays: Arrays, features: np.ndarray
) -> dict[str, Any]:
    rows = Projection.from_state(arrays)(features)
    fast, reference = (
        make_kernel({**settings["kernel"], "engine": engine}, arrays)
        for engine in ("fast", "reference")
    )
    checked = rows[:CHECKED_ROWS]
    matrix = fast(checked, rows)[:, : len(checked)]
    return (
        verdict(matrix, reference(checked, checked.copy()), "kernel values", reference.library)
        | fast.device_record
    )
