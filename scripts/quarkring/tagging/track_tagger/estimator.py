"""The track tagger as a scikit-learn classifier."""

from collections.abc import Sequence
from dataclasses import fields
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, column_or_1d

from quarkring.errors import UserError, check_choice, check_count, check_positive
from quarkring.learn.classifier import BinaryClassifier
from quarkring.learn.dataset import Rows
from quarkring.tagging.events.layouts import LAYOUTS, track_features
from quarkring.tagging.track_tagger.stream import RowSource
from quarkring.tagging.track_tagger.training import TrainingSettings, train

_NAN_IS_MISSING = {"ensure_all_finite": "allow-nan"}


class TrackTagger(BinaryClassifier):
    """Tags flavour from the overlaps of tracks, as coherent states, with squeezed landmarks.

    It takes a frame from `read_events` as it is, unscaled and with its NaN, and uses only the track
    columns. An array must have all the features of one layout. docs/track-tagger.md describes the
    parameters.

    Fitted, it has `features_`, the columns that it uses, and `loss_curve_`, the validation loss
    after each epoch.
    """

    def __init__(
        self,
        random_state: Any = None,
        *,
        landmarks: Sequence[int] = TrainingSettings.landmarks,
        modes: int = TrainingSettings.modes,
        members: int = TrainingSettings.members,
        epochs: int = TrainingSettings.epochs,
        batch: int = TrainingSettings.batch,
        learning_rate: float = TrainingSettings.learning_rate,
        dropout: float = TrainingSettings.dropout,
        patience: int = TrainingSettings.patience,
        validation_fraction: float = 0.05,
        symmetry: bool = True,
        context: bool = True,
        squeezing: bool = True,
        engine: str = "fast",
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
        settings = self._training_settings()
        self.features_ = _track_columns(X)
        rows = Rows(*self._training_set(self._chosen(X), y, sample_weight, **_NAN_IS_MISSING))
        random = check_random_state(self.random_state)
        order = random.permutation(np.flatnonzero(rows.weight))  # files may be sorted by label
        if X_val is None and y_val is None:
            held = max(1, int(self.validation_fraction * len(order)))
            validation, order = _source(rows, order[:held]), order[held:]
        else:
            given = self._validation_set(X_val, y_val, sample_weight_val)
            validation = _source(given, np.flatnonzero(given.weight))
        if not len(order):
            raise UserError("No event is left to train on; give more with a weight above 0.")
        seed = int(random.randint(2**31 - 1))
        self.tagger_ = train(settings, self.features_, _source(rows, order), validation, seed)
        self.loss_curve_ = self.tagger_.losses
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """2·P(`classes_[1]`) − 1, which for labels ±1 or 0 and 1 is 2·P(B⁰) − 1."""
        check_is_fitted(self, "tagger_")
        return self.tagger_.vote(self._rows(self._chosen(X), **_NAN_IS_MISSING))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return (1 + np.outer(self.decision_function(X), [-1, 1])) / 2

    def _training_settings(self) -> TrainingSettings:
        if np.ndim(self.landmarks) != 1 or len(self.landmarks) < 2:
            raise UserError(
                f"landmarks is {self.landmarks!r}; give a number for each of at least two levels, "
                f"such as {TrainingSettings.landmarks}."
            )
        for count in self.landmarks:
            check_count("A number of landmarks", count)
        for name in ("modes", "members", "epochs", "batch", "patience"):
            check_count(name, getattr(self, name))
        for name in ("learning_rate", "validation_fraction"):
            check_positive(name, getattr(self, name))
        for name in ("dropout", "validation_fraction"):
            if not isinstance(share := getattr(self, name), Real) or not 0 <= float(share) < 1:
                raise UserError(f"{name} is {share!r}; it must be a fraction below 1.")
        for name in ("symmetry", "context", "squeezing"):
            check_choice(name, getattr(self, name), (True, False))
        check_choice("engine", self.engine, ("fast", "reference"))
        return TrainingSettings(
            **{field.name: getattr(self, field.name) for field in fields(TrainingSettings)}
        )

    def _chosen(self, X: Any) -> np.ndarray:
        """The features as float32. Columns are found by name, so their order does not matter."""
        if not hasattr(X, "columns"):
            return np.asarray(X, np.float32)
        if missing := [name for name in self.features_ if name not in X.columns]:
            raise UserError(
                f'The events lack the column "{missing[0]}". A variable needs all five ranks of '
                "both charges, in training and in tagging."
            )
        return X[list(self.features_)].to_numpy(np.float32, na_value=np.nan)

    def _validation_set(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> Rows:
        if X is None or y is None:
            raise UserError("Give both X_val and y_val, or neither.")
        rows, labels = self._rows(self._chosen(X), **_NAN_IS_MISSING), column_or_1d(y)
        if len(labels) != len(rows) or not np.isin(labels, self.classes_).all():
            raise UserError(f"y_val must hold one of {self.classes_} for each row of X_val.")
        weight = _check_sample_weight(sample_weight, rows, dtype=float, ensure_non_negative=True)
        return Rows(rows, np.where(labels == self.classes_[1], 1, -1), weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _source(rows: Rows, order: np.ndarray) -> RowSource:
    def read(start: int, stop: int) -> Rows:
        chosen = order[start:stop]
        return Rows(rows.features[chosen], rows.label[chosen], rows.weight[chosen])

    return RowSource(read, len(order))


def _track_columns(X: Any) -> tuple[str, ...]:
    """The features of the layout of which `X` has most variables."""
    if hasattr(X, "columns"):
        columns = set(X.columns)
        found = [
            [name for name in layout.variables if columns.intersection(track_features([name]))]
            for layout in LAYOUTS
        ]
        if any(found):
            return track_features(max(found, key=len))
    else:
        for layout in LAYOUTS:
            if np.shape(X)[1:] == (len(layout.feature_names),):
                return layout.feature_names
    raise UserError(
        f'TrackTagger needs tracks, in columns like "{LAYOUTS[0].feature_names[0]}". Give it a '
        "frame from read_events, or an array with all the features of one Belle II layout."
    )
