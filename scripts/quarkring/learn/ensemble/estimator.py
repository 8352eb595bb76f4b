"""An ensemble of boosted SVMs, as an estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from quarkring.errors import UserError, check_count, check_positive
from quarkring.learn.classifier import KernelClassifier
from quarkring.learn.ensemble.boosting import boost
from quarkring.learn.ensemble.predictor import EnsemblePredictor
from quarkring.progress import progress


class BoostedEnsemble(KernelClassifier):
    """`members` SVMs on disjoint events, each boosted by AdaBoost for `generations`.

    The rows of each class are given to the members in turn, so sorted data does no harm.
    `decision_function` is the vote Σαh / Σα, in [−1, 1]. Fitted: `members_`.
    """

    def __init__(
        self, kernel: Any, members: int = 1, generations: int = 15, C: float = 1.0
    ) -> None:
        self.kernel = kernel
        self.members = members
        self.generations = generations
        self.C = C

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        check_count("members", self.members)
        check_count("generations", self.generations)
        check_positive("C", self.C)
        kernel = self._fitted_kernel()
        rows, label, weight = self._training_set(X, y, sample_weight)
        order = np.argsort(label, kind="stable")
        order = order[weight[order] > 0]
        if len(order) < self.members:
            raise UserError(f"{len(order)} rows are too few for {self.members} members.")
        self.members_ = []
        for k in progress(range(self.members), what="training", unit="members"):
            own = np.sort(order[k :: self.members])
            self.members_.append(
                boost(
                    *self._gram(rows, own),
                    label[own],
                    weight[own],
                    self.generations,
                    self.C,
                    self._own_gram,
                )
            )
        self._predictor = EnsemblePredictor(kernel, self.members_)
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        rows = self._rows(X)
        return self._predictor.vote(rows)
