"""The γ and C of an RBF SVM, by cross-validation on its own training rows."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.svm import SVC

WIDTHS = (0.03, 0.1, 0.3, 1, 3, 10)  # γ times the mean squared distance between two rows
PENALTIES = (0.3, 3, 30)
MOST_ROWS, FOLDS = 1500, 4


def tuned_rbf(
    rows: np.ndarray, label: np.ndarray, weight: np.ndarray, gamma: float | None, C: float | None
) -> tuple[float, float]:
    """The γ and C with the highest weighted AUC. One that is not None is kept."""
    rows, label, weight = rows[:MOST_ROWS].astype(float), label[:MOST_ROWS], weight[:MOST_ROWS]
    distances = euclidean_distances(rows, squared=True)
    gammas: Sequence[float] = [gamma] if gamma else [w / (distances.mean() or 1) for w in WIDTHS]
    pairs = list(product(gammas, [C] if C else PENALTIES))
    if len(pairs) == 1 or min(np.sum(label > 0), np.sum(label <= 0)) < FOLDS:
        return pairs[len(pairs) // 2]

    def auc(pair: tuple[float, float]) -> float:
        svm, gram = SVC(C=pair[1], kernel="precomputed"), np.exp(-pair[0] * distances)
        folds, weighted = StratifiedKFold(FOLDS), {"sample_weight": weight}
        margins = cross_val_predict(
            svm, gram, label, cv=folds, params=weighted, method="decision_function"
        )
        return float(roc_auc_score(label, margins, sample_weight=weight))

    return max(pairs, key=auc)
