"""A support vector classifier on any kernel."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from quarkring.errors import check_positive
from quarkring.learn.ensemble.kernel_classifier import KernelClassifier
from quarkring.learn.ensemble.members import Member
from quarkring.learn.ensemble.predictor import EnsemblePredictor
from quarkring.learn.ensemble.solver import Solver
from quarkring.quantum.sampler_jobs import keeping_finished_jobs


class KernelSVC(KernelClassifier):
    """The classifier of scikit-learn's `SVC`, on a faster solver and with streamed prediction.

    Each event's bound is `C` times its `sample_weight`. `tol` is the gap at which training stops.
    Fitted: `support_`, `dual_coef_` and `intercept_`, as in `SVC`.
    """

    def __init__(self, kernel: Any, C: float = 1.0, tol: float = 1e-3) -> None:
        self.kernel = kernel
        self.C = C
        self.tol = tol

    @keeping_finished_jobs()
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        check_positive("C", self.C)
        check_positive("tol", self.tol)
        if self._fit_pairs_of_classes(X, y, sample_weight):
            return self
        rows, label, weight = self._training_set(X, y, sample_weight)
        self.kernel_ = kernel = self._fitted_kernel(rows, label, weight)
        gram, vectors = self._gram(rows, np.arange(len(rows)))
        solver = Solver(gram, label, self.tol, self._own_gram)
        solver.solve(self.C * weight)
        self.support_ = np.flatnonzero(solver.beta)
        self.dual_coef_ = solver.beta[None, self.support_]
        self.intercept_ = np.array([0.0 if kernel.is_odd else solver.intercept])
        member = Member(vectors[self.support_], self.dual_coef_.T, self.intercept_, np.ones(1))
        self._predictor = EnsemblePredictor(kernel, [member.for_kernel(kernel, self._keeps_states)])
        return self

    def _decide(self, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([margins[:, 0] for *_, margins in self._predictor.margins(rows)])
