"""The rows that a kernel on sets takes, as a step of a scikit-learn pipeline."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from quarkring.learn.preprocessing import FIT_ROWS
from quarkring.tagging.track_tagger.columns import track_columns, track_rows
from quarkring.tagging.track_tagger.encoding import TrackEncoding


class TrackSets(TransformerMixin, BaseEstimator):
    """From a frame of `read_events` to ten slots, each a charge and a track's quantities.

    Those are the track tagger's, standardised; fitted, `quantities_` names them. `context` includes
    what the rest of the event says about a track. `charge` makes the charge a quantity too, for a
    `SetKernel` that is not `signed`.
    """

    def __init__(self, context: bool = True, charge: bool = False) -> None:
        self.context = context
        self.charge = charge

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        self.features_ = track_columns(X)
        rows = self._rows(X, reset=True)
        sample = rows[:: -(-len(rows) // FIT_ROWS)]  # files may be sorted
        self._encoding = TrackEncoding.fit(self.features_, sample, self.context, self.charge)
        self.quantities_ = self._encoding.quantities
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "quantities_")
        return self._encoding.in_slots(self._rows(X, reset=False))

    def _rows(self, X: ArrayLike, reset: bool) -> np.ndarray:
        rows = track_rows(X, self.features_)
        return np.asarray(validate_data(self, rows, reset=reset, ensure_all_finite="allow-nan"))
