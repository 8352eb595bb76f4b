"""An ensemble of boosted SVMs, as a scikit-learn classifier."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from quarkring.errors import UserError, check_choice
from quarkring.learn.ensemble.boosting import boost
from quarkring.learn.ensemble.kernel_classifier import KernelClassifier
from quarkring.learn.ensemble.members import Member
from quarkring.learn.ensemble.predictor import EnsemblePredictor
from quarkring.learn.ensemble.spec import EnsembleSpec
from quarkring.progress import progress
from quarkring.quantum.sampler_jobs import keeping_finished_jobs

_default = EnsembleSpec.default


class BoostedEnsemble(KernelClassifier):
    """`members` SVMs on disjoint events, each boosted by AdaBoost for `generations`.

    C: "auto" is 0.25 · min(members, 100)^0.8, which suits a kernel on sets with `vote="margin"`.
    vote: each SVM's h is the "sign" of its margin, as in the paper, or the tanh of its "margin".
    split: "stratified" gives the rows of each class to the members in turn, so sorted data does
        no harm. "blocks" gives each member consecutive rows, as the workflow does.

    Each member scales its weights to a mean of 1, so their unit does not matter.
    `decision_function` is the vote Σαh / Σα, in [−1, 1]. Fitted: `members_`.
    """

    def __init__(
        self,
        kernel: Any,
        members: int = _default("members"),
        generations: int = _default("generations"),
        C: float | str = _default("C"),
        vote: str = _default("vote"),
        split: str = "stratified",
    ) -> None:
        self.kernel = kernel
        self.members = members
        self.generations = generations
        self.C = C
        self.vote = vote
        self.split = split

    @keeping_finished_jobs()
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        classes: ArrayLike | None = None,
        grams: Iterable[np.ndarray] = (),
    ) -> Self:
        """`classes` names both labels, where `y` may lack one.

        `grams` gives each member's Gram matrix, if they are known; training overwrites them.
        """
        spec = EnsembleSpec.of_estimator(self, "members", "generations", "C", "vote")
        check_choice("split", self.split, ("stratified", "blocks"))
        if self._fit_pairs_of_classes(X, y, sample_weight):
            return self
        (rows, label, weight), known = self._training_set(X, y, sample_weight, classes), iter(grams)
        self.kernel_ = kernel = self._fitted_kernel(rows, label, weight)

        def train(own: np.ndarray) -> Member:
            gram = next(known, None)
            embedded = gram is None and self._keeps_states
            gram, vectors = self._gram(rows, own) if gram is None else (gram, rows[own])
            relative = weight[own] / weight[own].mean()
            boosting = relative, spec.generations, spec.penalty, self._own_gram
            return boost(gram, vectors, label[own], *boosting).for_kernel(kernel, embedded)

        parts = self._rows_of_members(label, weight, spec.members)
        self.members_ = [train(own) for own in progress(parts, what="training", unit="members")]
        self._predictor = EnsemblePredictor(kernel, self.members_, spec.vote == "margin")
        return self

    @keeping_finished_jobs()
    def staged_decision_function(self, X: ArrayLike) -> np.ndarray:
        """[generation, row]: the vote if boosting had stopped after each, for two classes."""
        rows = self._rows(X)
        if self._pairs:
            raise UserError("There are more than two classes; ask each of estimators_ instead.")
        return self._predictor.staged_votes(rows)

    def _decide(self, rows: np.ndarray) -> np.ndarray:
        return self._predictor.vote(rows)

    def _rows_of_members(
        self, label: np.ndarray, weight: np.ndarray, members: int
    ) -> list[np.ndarray]:
        used = np.flatnonzero(weight)
        if len(used) < members:
            raise UserError(f"{len(used)} rows are too few for {members} members.")
        if self.split == "blocks":
            return np.array_split(used, members)
        by_class = used[np.argsort(label[used], kind="stable")]
        return [np.sort(by_class[member::members]) for member in range(members)]
