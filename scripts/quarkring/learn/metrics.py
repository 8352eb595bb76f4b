"""The loss and the statistical error by which models are compared."""

import numpy as np


def summed_log_loss(label: np.ndarray, weight: np.ndarray, log_odds: np.ndarray) -> float:
    """Σ weight · ln(1 + exp(−label · log-odds)), for labels of ±1."""
    return float((weight * np.logaddexp(0, -label * log_odds)).sum(dtype=float))


def sampling_variance(shifts: np.ndarray, rows: int) -> float:
    """The variance of a score that each of `rows` independent rows moves by its shift.

    One row's worth is added, so that the error does not vanish where no row is wrong.
    """
    return float(shifts @ shifts + rows**-2)
