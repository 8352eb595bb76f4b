"""The signal side of a simulated control sample: mixing, a resolution, and background."""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.stats import truncnorm

from quarkring.tagging.control.spec import DELTA_M, TAU, TRUTH, USUAL_COLUMNS

BACKGROUND = 0.2  # of the events
WINDOW, PEAK_WIDTH = 0.1, 0.018  # GeV, of ΔE
ERROR_MEDIAN, ERROR_SPREAD = 0.55, 0.35  # ps; of the logarithm
BACKGROUND_LIFETIME = 0.4  # ps
BACKGROUND_OPPOSITE = 0.3  # the chance that its "signal" is opposite to its tag side


def signal_side(
    flavour: np.ndarray, random: np.random.Generator, background: float = BACKGROUND
) -> pd.DataFrame:
    """For tag sides of these flavours at their decay. The sWeights come from a fit of ΔE.

    The background is short-lived and correlated with the tag, so a fit without them is wrong.
    """
    count = len(flavour)
    is_signal = random.random(count) >= background
    true_time = random.laplace(0, np.where(is_signal, TAU, BACKGROUND_LIFETIME))
    opposite = np.where(is_signal, (1 + np.cos(DELTA_M * true_time)) / 2, BACKGROUND_OPPOSITE)
    error = ERROR_MEDIAN * random.lognormal(0, ERROR_SPREAD, count)
    peak = truncnorm(-WINDOW / PEAK_WIDTH, WINDOW / PEAK_WIDTH, scale=PEAK_WIDTH)
    energy = np.where(is_signal, peak.rvs(count, random), random.uniform(-WINDOW, WINDOW, count))
    densities = np.array([peak.pdf(energy), np.full(count, 0.5 / WINDOW)])
    return pd.DataFrame(
        {
            "signal_flavour": np.where(random.random(count) < opposite, -flavour, flavour),
            USUAL_COLUMNS["delta_t"]: random.normal(true_time, error),
            USUAL_COLUMNS["delta_t_err"]: error,
            "deltaE": energy,
            USUAL_COLUMNS["weight"]: _s_weights(densities) if background else 1.0,
            TRUTH: flavour * is_signal,
        }
    )


def _s_weights(densities: np.ndarray) -> np.ndarray:
    """Pivk and Le Diberder's weights of the signal, from its density and the background's."""
    signal, background = densities

    def slope(share: float) -> float:
        return float(np.sum((signal - background) / (background + share * (signal - background))))

    share = brentq(slope, 1e-6, 1 - 1e-6)
    relative = densities / (len(signal) * (share * signal + (1 - share) * background))
    return np.asarray(np.linalg.solve(relative @ relative.T, relative)[0])
