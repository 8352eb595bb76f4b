"""The track tagger as a scikit-learn classifier."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, column_or_1d

from quarkring.errors import UserError, check_choice
from quarkring.learn.classifier import BinaryClassifier, checked_weights
from quarkring.learn.dataset import Rows
from quarkring.learn.early_stopping import held_out_rows
from quarkring.tagging.track_tagger.columns import track_columns, track_rows
from quarkring.tagging.track_tagger.spec import TracksSpec
from quarkring.tagging.track_tagger.stream import RowSource
from quarkring.tagging.track_tagger.training import train

_NAN_IS_MISSING = {"ensure_all_finite": "allow-nan"}
_default = TracksSpec.default
_LANDMARKS = tuple(_default("landmarks"))


class TrackTagger(BinaryClassifier):
    """Tags flavour from the overlaps of tracks, as coherent states, with squeezed landmarks.

    It takes a frame from `read_events` as it is, unscaled and with its NaN, and uses only the track
    columns. Those are the layout's, and any `variables` that you also gave to `read_events`. An
    array must have all of them. docs/reference/track-tagger.md describes the other parameters.

    Fitted, it has `features_`, the columns that it uses, and `loss_curve_`, the validation loss
    after each epoch.
    """

    def __init__(
        self,
        random_state: Any = None,
        *,
        landmarks: Sequence[int] = _LANDMARKS,
        modes: int = _default("modes"),
        members: int = _default("members"),
        epochs: int = _default("epochs"),
        batch: int = _default("batch"),
        learning_rate: float = _default("learning_rate"),
        dropout: float = _default("dropout"),
        patience: int = _default("patience"),
        validation_fraction: float | str = _default("validation_fraction"),
        symmetry: bool = _default("symmetry"),
        context: bool = _default("context"),
        squeezing: bool = _default("squeezing"),
        engine: str = "fast",
        variables: Sequence[str] = (),
    ) -> None:
        self.random_state = random_state
        self.landmarks = landmarks
        self.modes = modes
        self.members = members
        self.epochs = epochs
        self.batch = batch
        self.learning_rate = learning_rate
        self.dropout = dropout
        self.patience = patience
        self.validation_fraction = validation_fraction
        self.symmetry = symmetry
        self.context = context
        self.squeezing = squeezing
        self.engine = engine
        self.variables = variables

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Early stopping uses `X_val`, or else a random `validation_fraction` of `X`."""
        self.features_ = track_columns(X, self.variables)
        rows = Rows(
            *self._training_set(track_rows(X, self.features_), y, sample_weight, **_NAN_IS_MISSING)
        )
        validation = None
        if X_val is not None or y_val is not None:
            given = self._validation_set(X_val, y_val, sample_weight_val)
            validation = RowSource(given.take, np.flatnonzero(given.weight))
        training = RowSource(rows.take, np.flatnonzero(rows.weight))
        return self.fit_stream(self.features_, training, validation)

    def fit_stream(
        self, features: Sequence[str], training: RowSource, validation: RowSource | None
    ) -> Self:
        """What `fit` does after checking its arrays, for events that need not fit in memory."""
        spec, random = self._spec(), check_random_state(self.random_state)
        order = random.permutation(training.order)  # files may be sorted by label
        if validation is None:
            held = held_out_rows(len(order), spec.validation_fraction)
            validation, order = RowSource(training.take, order[:held]), order[held:]
        training, seed = RowSource(training.take, order), int(random.randint(2**31 - 1))
        self.tagger_ = train(spec, self.engine, features, training, validation, seed)
        self.loss_curve_ = self.tagger_.losses
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """2·P(`classes_[1]`) − 1, which for labels ±1 or 0 and 1 is 2·P(B⁰) − 1."""
        check_is_fitted(self, "tagger_")
        return self.tagger_.decision_function(
            self._rows(track_rows(X, self.features_), **_NAN_IS_MISSING)
        )

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return (1 + np.outer(self.decision_function(X), [-1, 1])) / 2

    def _spec(self) -> TracksSpec:
        check_choice("engine", self.engine, ("fast", "reference"))
        return TracksSpec.of_estimator(self, *TracksSpec.model_fields.keys() & self.get_params())

    def _validation_set(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> Rows:
        if X is None or y is None:
            raise UserError("Give both X_val and y_val, or neither.")
        rows, labels = self._rows(track_rows(X, self.features_), **_NAN_IS_MISSING), column_or_1d(y)
        if len(labels) != len(rows) or not np.isin(labels, self.classes_).all():
            raise UserError(f"y_val must hold one of {self.classes_} for each row of X_val.")
        weight = checked_weights(sample_weight, len(rows))
        return Rows(rows, np.where(labels == self.classes_[1], 1, -1), weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
