"""What code that serves both NumPy and an exported graph needs, beyond the Array API standard."""

from typing import Any


def rows_of(xp: Any, array: Any) -> list[Any]:
    """The slices along the first axis, each keeping that axis. In a graph this is one operation."""
    return list(xp.split(array, array.shape[0]))
