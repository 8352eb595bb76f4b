"""The track tagger as the workflow fits, stores and audits it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np

from quarkring.learn.archive import Arrays
from quarkring.learn.audit import verdict
from quarkring.learn.dataset import Dataset
from quarkring.tagging.track_tagger.stream import Source
from quarkring.tagging.track_tagger.training import Recipe, Tagger, train

CHECKED_STATES = 3


def _recipe(settings: Mapping[str, Any]) -> Recipe:
    return Recipe(**{field.name: settings[field.name] for field in fields(Recipe)})


def fit(settings: Mapping[str, Any], dataset: Dataset) -> dict[str, np.ndarray]:
    training = Source(partial(dataset.rows, "train"), settings["events"])
    validation = Source(partial(dataset.rows, "validation"), dataset.sizes["validation"])
    return train(_recipe(settings), dataset.names, training, validation, settings["seed"]).state()


def voter(
    settings: Mapping[str, Any], names: Sequence[str], arrays: Arrays
) -> Callable[[np.ndarray], np.ndarray]:
    return Tagger.from_state(_recipe(settings), names, arrays).vote


def audit(
    settings: Mapping[str, Any], names: Sequence[str], arrays: Arrays, features: np.ndarray
) -> dict[str, Any]:
    """The overlaps of a few states with all the landmarks, at each level of each member."""
    tagger = Tagger.from_state(replace(_recipe(settings), engine="fast"), names, arrays)
    tracks, fast, reference = tagger.encoding(features), [], []
    for network in tagger.networks:
        for number, level in enumerate(network.levels(tracks)):
            states = level.states[:CHECKED_STATES]
            fast.append(level.overlaps[:CHECKED_STATES].ravel())
            reference.append(network.landmarks(number).overlaps(states, "reference").ravel())
    return verdict(np.concatenate(fast), np.concatenate(reference), "overlaps", "thewalrus")
