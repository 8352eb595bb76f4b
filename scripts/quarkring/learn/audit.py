"""The check of a fast engine against its reference, which every run makes."""

from typing import Any

import numpy as np

TOLERANCE = 1e-5
SAMPLE_ROWS = 256  # computed together by the fast engine, as in real use
CHECKED_ROWS = 6


def compare_engines(
    fast: np.ndarray, reference: np.ndarray, what: str, library: str
) -> dict[str, Any]:
    difference = float(np.abs(fast - reference).max())
    if not difference <= TOLERANCE:
        raise ArithmeticError(
            f"The fast engine's {what} differ from {library}'s by {difference:.2g}, beyond the "
            f"tolerance of {TOLERANCE:g}. Please report this; `engine: reference` avoids it."
        )
    return {
        "what": what,
        "library": library,
        "count": fast.size,
        "difference": difference,
        "tolerance": TOLERANCE,
    }
