"""The classical baselines, given all that the track tagger is: its quantities and its symmetry.

They see a table of charge × rank × quantity. They train on each event and on its charge conjugate,
and their log-odds are half the difference between the two.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from quarkring.fast.threads import slices
from quarkring.learn.archive import Arrays
from quarkring.learn.dataset import Dataset, Rows
from quarkring.learn.preprocessing import FIT_ROWS
from quarkring.learn.stopping import log_loss
from quarkring.registry import model_module
from quarkring.tagging.events.layouts import RANKS, track_variables
from quarkring.tagging.track_tagger.encoding import UNTRANSFORMED, TrackEncoding

PIECE = 4096  # events


def _learner(settings: Mapping[str, Any]) -> Any:
    return model_module({"type": settings["type"]})


def conjugated(kind: str, encoding: TrackEncoding, features: np.ndarray) -> np.ndarray:
    """A row for each event, followed by one for its conjugate."""
    trees = kind == "bdt"
    # To a tree a second scale of a variable is the same variable, and only slows it.
    used = [not (trees and name in UNTRANSFORMED.values()) for name in encoding.quantities]
    # An empty slot is NaN for trees. For a network it is 0, and a last column marks the others.
    table = np.empty((len(features), 2, 2, RANKS, sum(used) + (not trees)), np.float32)
    for part in slices(len(features), PIECE):
        tracks, events = encoding(features[part]), table[part, 0]
        filled = np.arange(RANKS) < np.diff(tracks.starts).reshape(-1, 2, 1)
        values = tracks.values[:, used]
        events[:] = np.nan if trees else 0
        events[filled] = values if trees else np.column_stack([values, np.ones(len(values))])
        table[part, 1] = events[:, ::-1]
    return table.reshape(2 * len(features), -1)


def _odd_part(log_odds: np.ndarray) -> np.ndarray:
    return (log_odds[::2] - log_odds[1::2]) / 2


def fit(settings: Mapping[str, Any], dataset: Dataset) -> dict[str, np.ndarray]:
    if track_variables(dataset.names) is None:
        return _learner(settings).fit(settings, dataset)
    sample = dataset.rows("train", 0, min(FIT_ROWS, settings["events"]))
    encoding = TrackEncoding.fit(dataset.names, sample.features)
    rows, validation = dataset.rows("train", 0, settings["events"]), dataset.rows("validation")
    training = Rows(
        conjugated(settings["type"], encoding, rows.features),
        np.outer(rows.label, [1, -1]).ravel(),
        np.repeat(rows.weight, 2),
    )
    return encoding.state() | _learner(settings).train(
        settings,
        training,
        conjugated(settings["type"], encoding, validation.features),
        lambda log_odds: log_loss(validation, _odd_part(log_odds)),
    )


def voter(
    settings: Mapping[str, Any], names: Sequence[str], arrays: Arrays
) -> Callable[[np.ndarray], np.ndarray]:
    if track_variables(names) is None:
        return _learner(settings).voter(settings, names, arrays)
    encoding = TrackEncoding.from_state(names, arrays)
    log_odds = _learner(settings).scorer(settings, arrays)

    def vote(features: np.ndarray) -> np.ndarray:
        parts = slices(len(features), PIECE)
        tables = (conjugated(settings["type"], encoding, features[part]) for part in parts)
        return np.tanh(_odd_part(np.concatenate(list(map(log_odds, tables)))) / 2)

    return vote
