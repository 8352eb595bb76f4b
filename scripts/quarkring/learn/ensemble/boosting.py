"""AdaBoost on one Gram matrix, which makes one member of an ensemble."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from quarkring.learn.archive import Arrays
from quarkring.learn.dataset import Dataset
from quarkring.learn.ensemble.members import Member, member_arrays
from quarkring.learn.ensemble.solver import Solver
from quarkring.learn.preprocessing import Preprocessing
from quarkring.progress import progress
from quarkring.registry import make_kernel


def boost(
    gram: np.ndarray,
    rows: np.ndarray,
    label: np.ndarray,
    weight: np.ndarray,
    generations: int,
    C: float,
    overwrite: bool = False,
) -> Member:
    """Weights are never renormalised, so each generation's boxes hold those of the one before."""
    solver, weight = Solver(gram, label, overwrite=overwrite), np.array(weight, float)
    coefficients = np.zeros((len(label), generations))
    intercepts, alphas = np.zeros((2, generations))
    for generation in progress(range(generations), what="boosting", unit="generations"):
        solver.solve(C * weight)
        wrong = (solver.decision > 0) != (label > 0)
        error = weight[wrong].sum() / weight.sum()
        if error >= 0.5:
            break
        clipped = max(error, 0.5 / len(label))
        alphas[generation] = np.log((1 - clipped) / clipped)
        coefficients[:, generation], intercepts[generation] = solver.beta, solver.intercept
        if error == 0:
            break
        weight[wrong] *= np.exp(alphas[generation])
    used = coefficients.any(axis=1)
    return Member(rows[used], coefficients[used], intercepts, alphas)


def train_member(
    settings: Mapping[str, Any],
    dataset: Dataset,
    preprocessing_state: Arrays,
    number: int,
    gram: np.ndarray | None,
) -> dict[str, np.ndarray]:
    """The arrays of one member of a workflow's ensemble."""
    own = dataset.member(number, settings["events"])
    rows = Preprocessing.from_state(preprocessing_state)(own.features)
    gram = make_kernel(settings["kernel"], preprocessing_state)(rows) if gram is None else gram
    member = boost(
        gram,
        rows,
        own.label,
        own.relative_weight,
        settings["generations"],
        settings["C"],
        overwrite=True,
    )
    return member_arrays(number, member)
