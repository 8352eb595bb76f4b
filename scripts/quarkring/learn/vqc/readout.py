"""From a circuit's measured P(1) to the probability of the positive class, and its loss."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from quarkring.learn.logistic import fit_logistic

RIDGE = 1e-8  # a penalty on the slope, which keeps it finite on separable data
# Shots add a variance of up to 1/(4·shots) to P(1), and so ½ slope² · variance · p(1 − p) to the
# loss. With a typical p(1 − p), this over `shots` is a ridge that stands in for them.
SHOT_RIDGE = 0.025
CLIP = 1e-6


@dataclass(frozen=True)
class Readout:
    """The logistic function of slope·P(1) + offset or, with no slope, P(1) itself."""

    slope: float | None = None
    offset: float = 0.0

    def __call__(self, measured: np.ndarray) -> np.ndarray:
        return measured if self.slope is None else expit(self.slope * measured + self.offset)


@dataclass(frozen=True)
class Loss:
    readout: Readout
    cross_entropy: float
    penalised: float
    derivatives: np.ndarray  # of `penalised`, by each row's P(1)


def raw_loss(
    measured: np.ndarray, positive: np.ndarray, share: np.ndarray, shots: int | None = None
) -> Loss:
    """`share` is the rows' weights, summing to 1."""
    right = np.maximum(np.where(positive, measured, 1 - measured), CLIP)
    value = float(-share @ np.log(right))
    return Loss(Readout(), value, value, np.where(positive, -share, share) / right * (right > CLIP))


def fitted_loss(
    measured: np.ndarray, positive: np.ndarray, share: np.ndarray, shots: int | None = None
) -> Loss:
    """The loss at the best slope and offset. Being best, they drop out of the derivatives.

    Give `shots` for exact probabilities that will later be measured with that many: training must
    not settle for differences in P(1) too small to measure.
    """
    ridge = RIDGE + (SHOT_RIDGE / shots if shots else 0)
    centre, residuals = float(share @ measured), np.empty(len(measured))
    slope, offset, value = fit_logistic(measured - centre, positive, share, (ridge, 0.0), residuals)
    readout = Readout(slope, offset - slope * centre)
    return Loss(readout, value - ridge * slope**2 / 2, value, slope * residuals)
