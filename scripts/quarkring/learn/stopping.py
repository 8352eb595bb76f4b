"""The loss by which training is stopped."""

import numpy as np

from quarkring.learn.dataset import Rows


def log_loss(rows: Rows, log_odds: np.ndarray) -> float:
    """The weighted mean of ln(1 + exp(−label · log-odds))."""
    return float(np.average(np.logaddexp(0, -rows.label * log_odds), weights=rows.weight))
