"""What the SVM and the ensemble share in taking a kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import clone
from sklearn.multiclass import OneVsOneClassifier
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from quarkring.errors import UserError
from quarkring.learn.classifier import BinaryClassifier, checked_weights
from quarkring.quantum.kernel import Kernel
from quarkring.quantum.sampler_jobs import keeping_finished_jobs

_FITTED = ("_pairs", "_predictor")  # a fit that has finished leaves one of these


@dataclass
class _Function(Kernel):
    function: Callable[[np.ndarray, np.ndarray], np.ndarray]
    engine, shots = "reference", None

    def _embed(self, rows: np.ndarray) -> np.ndarray:
        return rows

    def _overlaps(self, left: np.ndarray, right: np.ndarray, double: bool) -> np.ndarray:
        return self.function(left, right)


def _look_up(matrix: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return matrix[:, columns]


class KernelClassifier(BinaryClassifier):
    """`kernel` is one of ours, any function of two sets of rows, or "precomputed".

    Fitted, `kernel_` is the kernel with the scale and landmarks that the training rows gave it.
    With more than two classes, `estimators_` has the classifier of each pair instead.
    """

    kernel: Any
    kernel_: Kernel
    _pairs: Any = None

    @property
    def _own_gram(self) -> bool:
        """Whether nobody else can hold the Gram matrix, so that the solver may write to it."""
        return isinstance(self.kernel, Kernel)

    @property
    def _keeps_states(self) -> bool:
        """Whether a sampler measures the states. To measure a support vector again would cost
        more circuits, and would not give the state that the SVM was trained on."""
        return self.kernel_.is_linear and getattr(self.kernel_, "sampler", None) is not None

    def _fit_pairs_of_classes(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> bool:
        """With more than two classes, fit a copy to each pair of them, as `SVC` does."""
        for name in [name for name in vars(self) if name.endswith("_") or name in _FITTED]:
            delattr(self, name)  # of an earlier fit, which may have had other classes
        rows, labels = validate_data(self, X, y, dtype=[np.float64, np.float32])
        check_classification_targets(labels)
        weight = checked_weights(sample_weight, len(rows))
        if len(np.unique(labels)) <= 2:
            return False
        if len(weightless := np.setdiff1d(labels, labels[weight > 0])) > 1:
            raise UserError(f"The classes {weightless} have only weights of 0; remove their rows.")
        with config_context(enable_metadata_routing=True):
            wrapper = OneVsOneClassifier(clone(self).set_fit_request(sample_weight=True))
            self._pairs = wrapper.fit(rows, labels, sample_weight=weight)
        self.classes_, self.estimators_ = wrapper.classes_, wrapper.estimators_
        return True

    @keeping_finished_jobs()
    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """For more than two classes, a column for each, as `OneVsOneClassifier` gives."""
        rows = self._rows(X)
        return self._pairs.decision_function(rows) if self._pairs else self._decide(rows)

    def predict(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        if self._pairs:
            return np.asarray(self.classes_[self.decision_function(X).argmax(axis=1)])
        return super().predict(X)

    def _decide(self, rows: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _fitted_kernel(self, rows: np.ndarray, label: np.ndarray, weight: np.ndarray) -> Kernel:
        if isinstance(self.kernel, Kernel):  # a copy, so that changing it changes no fitted model
            used = slice(None) if weight.all() else weight > 0
            return self.kernel.fitted(rows[used], label[used], weight[used])
        if self.kernel == "precomputed":
            return _Function(_look_up)
        if not callable(self.kernel):
            raise UserError(f'kernel is {self.kernel!r}; it must be callable or "precomputed".')
        return _Function(self.kernel)

    def _gram(self, rows: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """K among the chosen rows, and what stands for each of them as a support vector."""
        if self._keeps_states:
            states = self.kernel_.embed(rows[chosen])
            return self.kernel_.overlaps(states, states), states
        if self.kernel != "precomputed":
            part = rows[chosen]
            gram = np.asarray((self.kernel_ if self._own_gram else self.kernel)(part, part))
            if not isinstance(self.kernel, Kernel) and not np.isfinite(gram).all():
                raise UserError("The kernel gave NaN or infinity.")
            return gram, part
        if rows.shape[0] != rows.shape[1]:
            raise UserError(f"A precomputed kernel must be square, not {rows.shape}.")
        return rows if len(chosen) == len(rows) else rows[np.ix_(chosen, chosen)], chosen

    def __sklearn_is_fitted__(self) -> bool:
        return any(name in vars(self) for name in _FITTED)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
