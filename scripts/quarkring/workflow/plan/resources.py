"""Estimates of the memory and time of each job, from the sizes in its spec."""

import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, replace

from quarkring.quantum.limits import DEVICE_QUBITS
from quarkring.workflow.config.specs import (
    BaselineSpec,
    EnsembleSpec,
    FitSpec,
    GaussianSpec,
    QubitSpec,
    TracksSpec,
    VQCSpec,
)

PYTHON_MB = 500  # an interpreter with the libraries loaded
SLOW_MACHINE = 10  # run times are limits for a scheduler, so allow this many times the estimate
SHARD_SECONDS = 30
TYPICAL_TEST_ROWS = 80_000


@dataclass(frozen=True)
class JobResources:
    """A job's seconds, and its bytes as a function of the setting `key`, which is now `value`."""

    seconds: float
    bytes_at: Callable[[int], float]
    key: str = ""
    value: int = 0

    @property
    def memory_mb(self) -> int:
        return self._megabytes(self.value)

    @property
    def minutes(self) -> int:
        return 10 + math.ceil(SLOW_MACHINE * self.seconds / 60)

    def _megabytes(self, value: int) -> int:
        return PYTHON_MB + math.ceil(self.bytes_at(value) / 1e6)

    def advice(self, limit_mb: int) -> str:
        fitting = bisect_right(range(self.value), limit_mb, key=self._megabytes) - 1
        if fitting < 10:
            return "raise memory_gb."
        rounding = 10 ** max(0, len(str(fitting)) - 2)
        return f"{self.key}: {fitting // rounding * rounding} would fit."


def fixed(megabytes: float, seconds: float = 0) -> JobResources:
    return JobResources(seconds, lambda _: megabytes * 1e6)


LIGHT = fixed(300)


@dataclass(frozen=True)
class EnsembleResources:
    spec: EnsembleSpec
    features: int  # before PCA

    @property
    def _state(self) -> tuple[float, float]:
        """Bytes for one event's state, and seconds for one overlap."""
        kernel, width = self.spec.kernel, self.spec.pca or self.features
        sampling = 1e-7 if kernel.shots else 0
        if isinstance(kernel, GaussianSpec):
            if kernel.depth > 1:
                return 16 * width * min(width, 30), 1e-8 * width + sampling
            return 4 * width, 2e-9 + sampling
        # A user's circuit is not built yet; most have a qubit for each feature.
        qubits = kernel.qubits if isinstance(kernel, QubitSpec) else min(width, 14)
        if noise := getattr(kernel, "noise", None):
            return 32 * 4 ** DEVICE_QUBITS[noise], 5e-11 * 4 ** DEVICE_QUBITS[noise] + sampling
        return 8 * 2**qubits, 5e-11 * 2**qubits + sampling

    def _seconds(self, test_rows: int) -> float:
        events = self.spec.events_per_member
        return events * (events / 2 + test_rows) * self._state[1] + 5e-8 * events**2

    @property
    def shard(self) -> int:
        """Members to a job. It ignores `members`, `C` and `generations`, so those reuse shards."""
        seconds = self._seconds(TYPICAL_TEST_ROWS)
        return max(
            count for count in (1, 2, 5, 10) if count == 1 or count * seconds < SHARD_SECONDS
        )

    @property
    def gram_gb(self) -> float:
        return (
            self.spec.members
            * (4 if self.spec.kernel.exact else 8)
            * self.spec.events_per_member**2
            / 1e9
        )

    @property
    def sample(self) -> JobResources:
        """For choosing the scale, and for the audit."""
        return fixed(300 + 2048 * self._state[0] / 1e6)

    @property
    def applying(self) -> JobResources:
        """For tagging a million rows, a member at a time."""
        return replace(self.predict(1, 0), seconds=self.spec.members * self._seconds(10**6))

    def train(self, members: int) -> JobResources:
        def held(events: int) -> float:
            entry = 4 if self.spec.kernel.exact else 40  # the repair works in float64
            return entry * events**2 + events * (self._state[0] + 12 * self.features)

        return JobResources(
            members * self._seconds(0), held, "events_per_member", self.spec.events_per_member
        )

    def predict(self, members: int, rows: int) -> JobResources:
        def held(events: int) -> float:
            entry = 1 if self.spec.vote == "sign" else 4
            decisions = 2 * entry * members * self.spec.generations * rows
            return 8e8 + (events + 1024) * (self._state[0] + 4 * self.features) + decisions

        seconds = members * self._seconds(rows)
        return JobResources(seconds, held, "events_per_member", self.spec.events_per_member)


def fit_size(spec: FitSpec, events: int, features: int) -> JobResources:
    seconds = 1e-3 * events
    if isinstance(spec, TracksSpec):  # it streams, and keeps at most 500,000 events encoded
        seconds = 5e-6 * spec.members * spec.epochs * events
        return fixed(400 + 1e-5 * features * min(events, 500_000), seconds)
    if isinstance(spec, BaselineSpec) and spec.use_tracks:  # a wider table, and each row twice
        return JobResources(
            2 * seconds, lambda count: 5e8 + 70 * features * count, "events", events
        )
    if isinstance(spec, VQCSpec) and spec.encoding == "angle":
        qubits = min(spec.pca or features, 20)
        seconds = 2e-10 * events * spec.max_iter * spec.layers * qubits * 2**qubits
    return JobResources(seconds, lambda count: 3e8 + 24 * features * count, "events", events)
