"""What the classifiers share in following scikit-learn's conventions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from quarkring.errors import UserError


class BinaryClassifier(ClassifierMixin, BaseEstimator):
    """Takes any two labels; `decision_function` is positive for `classes_[1]`."""

    def predict(self, X: ArrayLike) -> np.ndarray:
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def _training_set(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        classes: ArrayLike | None = None,
        **checks: Any,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows, their labels as ±1, and their weights."""
        rows, labels = validate_data(self, X, y, dtype=[np.float64, np.float32], **checks)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels if classes is None else np.append(labels, classes))
        if len(self.classes_) != 2:
            count = "1 class" if len(self.classes_) == 1 else f"{len(self.classes_)} classes"
            raise UserError(f"Only binary classification is supported, and y has {count}.")
        return (
            rows,
            2.0 * (labels == self.classes_[1]) - 1,
            checked_weights(sample_weight, len(rows)),
        )

    def _rows(self, X: ArrayLike, **checks: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=[np.float64, np.float32], **checks)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def checked_weights(sample_weight: Any, rows: int) -> np.ndarray:
    """A weight for each row, from None, one number or a number for each."""
    if sample_weight is None or np.isscalar(sample_weight):
        sample_weight = np.full(rows, 1 if sample_weight is None else sample_weight)
    weight = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weight.shape != (rows,):
        raise UserError(f"sample_weight has the shape {weight.shape}; give {rows} numbers.")
    if (weight < 0).any() or not weight.any():
        raise UserError("Sample weights must not be negative, and at least one must be non-zero.")
    return weight
