"""Estimates of the memory and time of the jobs that train an ensemble."""

from dataclasses import replace
from typing import TYPE_CHECKING

from quarkring.resources import JobResources, fixed_resources

if TYPE_CHECKING:
    from quarkring.learn.ensemble.spec import EnsembleSpec

SHARD_SECONDS = 30
TYPICAL_TEST_ROWS = 80_000
TRACKS = 6  # in an event
SAMPLING_SECONDS = 1e-7  # for the shots of one overlap


class EnsembleResources:
    def __init__(self, spec: EnsembleSpec, features: int) -> None:
        self.spec, self.features = spec, features
        kernel = spec.kernel
        if spec.needs_tracks:  # ten slots, of about three quantities for each variable
            self.features = 3 * features
        width = self.features // 10 if kernel.sets else self.features
        self.state_bytes, self.overlap_seconds = kernel.cost(spec.pca or width)
        self.overlap_seconds += SAMPLING_SECONDS if kernel.shots else 0
        if kernel.sets and kernel.landmarks:
            self.state_bytes, self.overlap_seconds = 8 * kernel.landmarks, 1e-11 * kernel.landmarks
        elif kernel.sets:
            self.state_bytes *= TRACKS
            self.overlap_seconds *= TRACKS**2

    def _seconds(self, test_rows: int) -> float:
        events = self.spec.events_per_member
        return events * (events / 2 + test_rows) * self.overlap_seconds + 5e-8 * events**2

    @property
    def shard(self) -> int:
        """Members per job. It ignores `members`, `C` and `generations`, so those reuse shards."""
        if self.spec.kernel.is_linear:  # whose members share the work of predicting
            return max(1, min(50, 100_000 // self.spec.events_per_member))
        seconds = self._seconds(TYPICAL_TEST_ROWS)
        return next((count for count in (10, 5, 2) if count * seconds < SHARD_SECONDS), 1)

    def gram_gb(self, members: int) -> float:
        return members * (4 if self.spec.kernel.exact else 8) * self.spec.events_per_member**2 / 1e9

    @property
    def sample(self) -> JobResources:
        """For the audit."""
        return fixed_resources(300 + 2048 * self.state_bytes / 1e6)

    @property
    def inputs(self) -> JobResources:
        """For choosing the scale."""
        trained = self.spec.kernel.scale == "trained"
        rows = min(self.spec.training_rows(0), 200_000) if trained else 0
        return fixed_resources(300 + (2048 * self.state_bytes + 12 * self.features * rows) / 1e6)

    @property
    def tagging(self) -> JobResources:
        """For tagging a million rows, a member at a time."""
        return replace(self.predict(1, 0), seconds=self.spec.members * self._seconds(10**6))

    def train(self, members: int) -> JobResources:
        def held(events: int) -> float:
            entry = 4 if self.spec.kernel.exact else 40  # the repair works in float64
            return entry * events**2 + events * (self.state_bytes + 12 * self.features * members)

        seconds = members * self._seconds(0)
        return JobResources(seconds, held, "events_per_member", self.spec.events_per_member)

    def predict(self, members: int, rows: int) -> JobResources:
        def held(events: int) -> float:
            entry = 1 if self.spec.vote == "sign" else 4
            decisions = 2 * entry * members * self.spec.generations * rows
            return 8e8 + (events + 1024) * (self.state_bytes + 4 * self.features) + decisions

        seconds = members * self._seconds(rows)
        return JobResources(seconds, held, "events_per_member", self.spec.events_per_member)
