"""`TrackTagger` as the workflow fits, stores and audits it."""

from functools import cached_property, partial
from typing import Any

import numpy as np

from quarkring.learn.dataset import Dataset
from quarkring.learn.model import Model, Settings, compare_engines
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
        training = RowSource(partial(dataset.take, "train"), np.arange(settings["events"]))
        held_out = np.arange(dataset.sizes["validation"])
        validation = RowSource(partial(dataset.take, "validation"), held_out)
        return tagger.fit_stream(dataset.names, training, validation).tagger_.state()

    def _networks(self, engine: str) -> TrainedNetworks:
        symmetry = self.settings["symmetry"]
        return TrainedNetworks.from_state(symmetry, engine, self.feature_names, self.state)

    @cached_property
    def _trained(self) -> TrainedNetworks:
        return self._networks(self.settings["engine"])

    def decision_function(self, features: np.ndarray) -> np.ndarray:
        return self._trained.decision_function(features)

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
