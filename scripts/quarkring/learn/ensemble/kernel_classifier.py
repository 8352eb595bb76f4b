"""What the SVM and the ensemble share in taking a kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from quarkring.errors import UserError
from quarkring.learn.classifier import BinaryClassifier
from quarkring.quantum.kernel import Kernel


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
    """`kernel` is one of ours, any function of two sets of rows, or "precomputed"."""

    kernel: Any

    @property
    def _own_gram(self) -> bool:
        """Whether nobody else can hold the Gram matrix, so that the solver may write to it."""
        return isinstance(self.kernel, Kernel)

    def _fitted_kernel(self) -> Kernel:
        if isinstance(self.kernel, Kernel):
            return clone(self.kernel)  # changing its parameters must not change a fitted model
        if self.kernel == "precomputed":
            return _Function(_look_up)
        if not callable(self.kernel):
            raise UserError(f'kernel is {self.kernel!r}; it must be callable or "precomputed".')
        return _Function(self.kernel)

    def _gram(self, rows: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """K among the chosen rows, and what stands for each of them as a support vector."""
        if self.kernel != "precomputed":
            part = rows[chosen]
            gram = np.asarray(self.kernel(part, part))
            if not isinstance(self.kernel, Kernel) and not np.isfinite(gram).all():
                raise UserError("The kernel gave NaN or infinity.")
            return gram, part
        if rows.shape[0] != rows.shape[1]:
            raise UserError(f"A precomputed kernel must be square, not {rows.shape}.")
        return rows if len(chosen) == len(rows) else rows[np.ix_(chosen, chosen)], chosen

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
