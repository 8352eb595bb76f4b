"""The track tagger as the workflow fits, stores and audits it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np

from quarkring.learn.archive import Arrays
from quarkring.learn.audit import compare_engines
from quarkring.learn.dataset import Dataset
from quarkring.tagging.track_tagger.stream import RowSource
from quarkring.tagging.track_tagger.training import Tagger, TrainingSettings, train

CHECKED_STATES = 3


def _training_settings(settings: Mapping[str, Any]) -> TrainingSettings:
    return TrainingSettings(
        **{field.name: settings[field.name] for field in fields(TrainingSettings)}
    )


def fit(settings: Mapping[str, Any], dataset: Dataset) -> dict[str, np.ndarray]:
    training = RowSource(partial(dataset.rows, "train"), settings["events"])
    validation = RowSource(partial(dataset.rows, "validation"), dataset.sizes["validation"])
    return train(
        _training_settings(settings), dataset.names, training, validation, settings["seed"]
    ).state()


def voter(
    settings: Mapping[str, Any], names: Sequence[str], arrays: Arrays
) -> Callable[[np.ndarray], np.ndarray]:
    return Tagger.from_state(_training_settings(settings), names, arrays).vote


def audit(
    settings: Mapping[str, Any], names: Sequence[str], arrays: Arrays, features: np.ndarray
) -> dict[str, Any]:
    """The overlaps of a few states with all the landmarks, at each level of each member."""
    tagger = Tagger.from_state(replace(_training_settings(settings), engine="fast"), names, arrays)
    tracks, fast, reference = tagger.encoding(features), [], []
    for network in tagger.networks:
        for number, level in enumerate(network.levels(tracks)):
            states = level.states[:CHECKED_STATES]
            fast.append(level.overlaps[:CHECKED_STATES].ravel())
            reference.append(network.landmarks(number).overlaps(states, "reference").ravel())
    return compare_engines(np.concatenate(fast), np.concatenate(reference), "overlaps", "thewalrus")
