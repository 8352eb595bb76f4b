"""The refinement of a frequency, as in Laskar's NAFF."""

import cmath
import math

import numpy as np

from quarkring.fast.jit import compiled

MOST_STEPS = 8
SMALLEST_STEP = 1e-12  # rad per turn


@compiled
def refine(signals: np.ndarray, tunes: np.ndarray) -> None:
    """Move each tune ν to the nearby maximum of log |Σ zₜ exp(−2πi ν t)|, by Newton's method."""
    turns = signals.shape[1]
    for row in range(len(tunes)):
        omega = 2 * math.pi * tunes[row]
        for _ in range(MOST_STEPS):
            rotation, phase = cmath.exp(-1j * omega), 1 + 0j
            total = first = second = 0j
            for turn in range(turns):
                term, t = signals[row, turn] * phase, turn - turns / 2
                total, first, second = total + term, first + t * term, second + t * t * term
                phase *= rotation
            if total == 0:
                break
            slope = (first / total).imag
            curvature = ((first / total) ** 2 - second / total).real
            if not curvature < 0:
                break
            step = min(max(-slope / curvature, -math.pi / turns), math.pi / turns)
            omega += step
            if abs(step) < SMALLEST_STEP:
                break
        tunes[row] = omega / (2 * math.pi)
