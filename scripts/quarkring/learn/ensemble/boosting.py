"""AdaBoost on one Gram matrix, which makes one member of an ensemble."""

import numpy as np

from quarkring.learn.ensemble.members import Member
from quarkring.learn.ensemble.solver import Solver
from quarkring.progress import progress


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
