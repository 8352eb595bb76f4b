"""The keys of the track tagger, and its cost. docs/reference/track-tagger.md explains them."""

from typing import Annotated

from pydantic import Field

from quarkring.learn.spec import EarlyStoppedSpec
from quarkring.resources import JobResources, fixed_resources
from quarkring.schema import Count, Listed, NonNegative, Positive

STARTING_TRACKS = 100_000  # roughly the tracks in the sample from which the landmarks start


class TracksSpec(EarlyStoppedSpec):
    type: str = "tracks"
    landmarks: Annotated[
        list[Annotated[Count, Field(le=4096)]], Listed, Field(min_length=2, max_length=16)
    ] = [64, 64, 48]  # noqa: RUF012
    modes: Annotated[Count, Field(le=1024)] = 24
    members: Annotated[Count, Field(le=100)] = 3
    epochs: Annotated[Count, Field(le=100_000)] = 10
    batch: Count = 256
    learning_rate: Positive = 0.02
    dropout: Annotated[NonNegative, Field(lt=1)] = 0.15
    patience: Count = 3
    symmetry: bool = True
    context: bool = True
    squeezing: bool = True

    is_quantum = True

    @property
    def can_be_exported(self) -> bool:
        return True

    @property
    def needs_tracks(self) -> bool:
        return True

    def network_bytes(self, events: int) -> int:
        """Seven float32 copies of the parameters, and three of the first tracks' overlaps."""
        parameters = 5 * self.members * self.modes * sum(self.landmarks)
        return 28 * parameters + 12 * min(5 * events, STARTING_TRACKS) * max(self.landmarks)

    def fit_resources(self, events: int, features: int) -> JobResources:
        # Training streams, and keeps at most 500,000 events encoded.
        seconds = 5e-6 * self.members * self.epochs * events
        megabytes = 400 + 1e-5 * features * min(events, 500_000) + self.network_bytes(events) / 1e6
        return fixed_resources(megabytes, seconds)


SPEC = TracksSpec
