"""The hash behind every seeded order of rows and every simulated shot."""

from typing import Any

import numpy as np


def splitmix64(key: Any) -> Any:
    """One step of SplitMix64, a one-to-one hash of uint64. NumPy and Numba can both run it."""
    key = key + np.uint64(0x9E3779B97F4A7C15)
    key = (key ^ key >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ key >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return key ^ key >> np.uint64(31)
