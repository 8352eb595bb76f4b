"""The keys that all classical baselines share."""

from quarkring.learn.spec import EarlyStoppedSpec
from quarkring.resources import JobResources


class BaselineSpec(EarlyStoppedSpec):
    use_tracks: bool = False  # the track tagger's inputs and symmetry, where the data has tracks

    @property
    def can_be_exported(self) -> bool:
        return True

    def fit_resources(self, events: int, features: int) -> JobResources:
        if not self.use_tracks:
            return super().fit_resources(events, features)
        # The table is wider, and has each row twice.
        return JobResources(
            2e-3 * events, lambda count: 5e8 + 70 * features * count, "events", events
        )
