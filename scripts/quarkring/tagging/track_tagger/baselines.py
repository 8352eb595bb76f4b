"""The classical baselines, given all that the track tagger is: its quantities and its symmetry.

They see a table of charge × rank × quantity. They train on each event and on its charge conjugate,
and their log-odds are half the difference between the two.
"""

from functools import cached_property
from typing import Any

import numpy as np

from quarkring import registry
from quarkring.fast.threads import slices
from quarkring.learn.baselines.model import BaselineModel, training_and_validation, validation_loss
from quarkring.learn.dataset import Dataset, Rows
from quarkring.learn.model import Model, Settings
from quarkring.learn.preprocessing import FIT_ROWS
from quarkring.learn.track_names import RANKS, track_variables
from quarkring.tagging.track_tagger.encoding import PIECE as ENCODED_TOGETHER
from quarkring.tagging.track_tagger.encoding import TrackEncoding
from quarkring.tagging.track_tagger.quantities import UNTRANSFORMED

PIECE = 4096  # events
# An event's slots, and then its conjugate's, in which the two charges have changed places.
ORDER = np.append(np.arange(2 * RANKS), np.roll(np.arange(2 * RANKS), RANKS))


def _baseline_class(settings: Settings) -> type[BaselineModel]:
    return registry.load(settings["type"], "model").MODEL


def both_conjugations(xp: Any, trees: bool, encoding: TrackEncoding, features: Any) -> Any:
    """A row for each event, followed by one for its conjugate. `xp` is the array library."""
    # To a tree a second scale of a variable is the same variable, and only slows it.
    used = [not (trees and name in UNTRANSFORMED.values()) for name in encoding.quantities]
    values, charge = encoding.by_slot(xp, features)
    values = xp.take(values, xp.asarray(np.flatnonzero(used)), axis=2)
    # An empty slot is NaN for trees. For a network it is 0, and a last column marks the others.
    values = values if trees else xp.concat([values, xp.abs(charge)], axis=2)
    slots = xp.take(
        xp.where(charge == 0, np.nan if trees else 0.0, values), xp.asarray(ORDER), axis=1
    )
    return xp.reshape(slots, (-1, 2 * RANKS * (sum(used) + (not trees))))


def conjugated(trees: bool, encoding: TrackEncoding, features: np.ndarray) -> np.ndarray:
    width = both_conjugations(np, trees, encoding, features[:1]).shape[1]
    table = np.empty((2 * len(features), width), np.float32)
    for part in slices(len(features), ENCODED_TOGETHER):
        rows = slice(2 * part.start, 2 * part.stop)
        table[rows] = both_conjugations(np, trees, encoding, features[part])
    return table


def _odd_part(log_odds: np.ndarray) -> np.ndarray:
    return (log_odds[::2] - log_odds[1::2]) / 2


class TrackBaselineModel(Model):
    """For a table without tracks, it is the baseline itself."""

    @classmethod
    def fit(cls, settings: Settings, dataset: Dataset) -> dict[str, np.ndarray]:
        baseline = _baseline_class(settings)
        if track_variables(dataset.names) is None:
            return baseline.fit(settings, dataset)
        rows, validation = training_and_validation(settings, dataset)
        encoding = TrackEncoding.fit(dataset.names, rows.features[:FIT_ROWS])
        training = Rows(
            conjugated(baseline.is_tree, encoding, rows.features),
            np.outer(rows.label, [1, -1]).ravel(),
            np.repeat(rows.weight, 2),
        )
        loss = validation_loss(validation)
        return encoding.state() | baseline.train(
            settings,
            training,
            conjugated(baseline.is_tree, encoding, validation.features),
            lambda log_odds: loss(_odd_part(log_odds)),
        )

    @cached_property
    def _baseline(self) -> BaselineModel:
        return _baseline_class(self.settings)(self.settings, self.feature_names, self.state)

    @cached_property
    def _encoding(self) -> TrackEncoding | None:
        if track_variables(self.feature_names) is None:
            return None
        return TrackEncoding.from_state(self.feature_names, self.state)

    def traced_vote(self, xp: Any, features: Any) -> Any:
        baseline, encoding = self._baseline, self._encoding
        if encoding is None:
            return baseline.traced_vote(xp, features)
        table = both_conjugations(xp, baseline.is_tree, encoding, features)
        pairs = xp.reshape(baseline.traced_log_odds(xp, table), (-1, 2))
        return xp.tanh(xp.astype(pairs, xp.float64) @ xp.asarray(np.array([[0.25], [-0.25]])))

    @property
    def is_odd(self) -> bool:
        return self._encoding is not None

    def decision_function(self, features: np.ndarray) -> np.ndarray:
        baseline, encoding = self._baseline, self._encoding
        if encoding is None:
            return baseline.decision_function(features)
        parts = slices(len(features), PIECE)
        tables = (conjugated(baseline.is_tree, encoding, features[part]) for part in parts)
        log_odds = _odd_part(np.concatenate(list(map(baseline.log_odds, tables))))
        # An event without tracks is its own conjugate, so rounding must not give it a flavour.
        return np.where(np.isnan(features).all(axis=1), 0, np.tanh(log_odds / 2))


MODEL = TrackBaselineModel
