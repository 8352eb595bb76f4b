"""`TrackTagger` as the workflow fits, stores and audits it."""

from functools import cached_property, partial
from typing import Any

import numpy as np

from quarkring.learn.dataset import Dataset
from quarkring.learn.early_stopping import held_out_rows
from quarkring.learn.model import Model, Settings, compare_engines
from quarkring.tagging.track_tagger.graph import traced_vote
from quarkring.tagging.track_tagger.stream import RowSource
from quarkring.tagging.track_tagger.training import TrainedNetworks

CHECKED_STATES = 3


class TracksModel(Model):
    @classmethod
    def fit(cls, settings: Settings, dataset: Dataset) -> dict[str, np.ndarray]:
        # Imported here, so that tagging with a saved model need not load scikit-learn.
        from quarkring.tagging.track_tagger.estimator import TrackTagger

        tagger = TrackTagger(settings["seed"])
        tagger.set_params(**{key: settings[key] for key in tagger.get_params() if key in settings})
        held = held_out_rows(settings["events"], settings["validation_fraction"])
        parts = np.split(np.arange(settings["events"]), [-held])
        training, validation = (RowSource(partial(dataset.take, "train"), part) for part in parts)
        return tagger.fit_stream(dataset.names, training, validation).tagger_.state()

    def _networks(self, engine: str) -> TrainedNetworks:
        symmetry = self.settings["symmetry"]
        return TrainedNetworks.from_state(symmetry, engine, self.feature_names, self.state)

    @cached_property
    def _trained(self) -> TrainedNetworks:
        return self._networks(self.settings["engine"])

    @property
    def is_odd(self) -> bool:
        return self.settings["symmetry"]

    def decision_function(self, features: np.ndarray) -> np.ndarray:
        return self._trained.decision_function(features)

    def traced_vote(self, xp: Any, features: Any) -> Any:
        return traced_vote(xp, self._networks("fast"), features)

    def audit(self, features: np.ndarray) -> dict[str, Any]:
        """The overlaps of a few states with all the landmarks, at each level of each member."""
        trained = self._networks("fast")
        tracks, fast, reference = trained.encoding(features), [], []
        for network in trained.networks:
            for number, level in enumerate(network.levels(tracks)):
                states = level.states[:CHECKED_STATES]
                fast.append(level.overlaps[:CHECKED_STATES].ravel())
                reference.append(network.landmarks(number).overlaps(states, "reference").ravel())
        both = np.concatenate(fast), np.concatenate(reference)
        return compare_engines(*both, "overlaps", "thewalrus")


MODEL = TracksModel
