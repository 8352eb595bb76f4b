"""The memory and time that a job is expected to need."""

import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass

PYTHON_MB = 500  # an interpreter with the libraries loaded
SLOW_MACHINE = 10  # run times are limits for a scheduler, so allow this many times the estimate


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


def fixed_resources(megabytes: float, seconds: float = 0) -> JobResources:
    return JobResources(seconds, lambda _: megabytes * 1e6)


LIGHT = fixed_resources(300)
