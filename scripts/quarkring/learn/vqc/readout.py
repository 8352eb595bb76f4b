"""From a circuit's measured P(1) to the probability of the positive class, and its loss."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from quarkring.fast.jit import compiled, inlined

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
    slope, offset, value = _logistic_fit(measured - centre, positive, share, ridge, residuals)
    readout = Readout(slope, offset - slope * centre)
    return Loss(readout, value - ridge * slope**2 / 2, value, slope * residuals)


@inlined
def _expansion(
    x: np.ndarray,
    y: np.ndarray,
    share: np.ndarray,
    ridge: float,
    a: float,
    b: float,
    residuals: np.ndarray,
) -> tuple[float, float, float, float]:
    """The penalised loss at (a, b), Newton's step in each, and twice the fall that it promises."""
    value, ga, gb, haa, hab, hbb = ridge * a * a / 2, ridge * a, 0.0, ridge, 0.0, 1e-12
    for i in range(len(x)):
        z = a * x[i] + b
        small = np.exp(-abs(z))
        p = (1 if z > 0 else small) / (1 + small)
        value += share[i] * (np.log(1 + small) + max(z, 0) - z * y[i])
        residuals[i], curvature = share[i] * (p - y[i]), share[i] * p * (1 - p)
        ga, gb = ga + residuals[i] * x[i], gb + residuals[i]
        haa, hab, hbb = haa + curvature * x[i] ** 2, hab + curvature * x[i], hbb + curvature
    determinant = haa * hbb - hab * hab
    da, db = (hab * gb - hbb * ga) / determinant, (hab * ga - haa * gb) / determinant
    return value, da, db, -(ga * da + gb * db)


@compiled
def _logistic_fit(
    x: np.ndarray, y: np.ndarray, share: np.ndarray, ridge: float, residuals: np.ndarray
) -> tuple[float, float, float]:
    """min over a, b of Σ share · (ln(1 + eᶻ) − yz) + ridge a²/2 with z = ax + b, by Newton."""
    a, b, da, db, lowest = 0.0, 0.0, 0.0, 0.0, np.inf
    for _ in range(200):
        value, next_a, next_b, decrement = _expansion(x, y, share, ridge, a + da, b + db, residuals)
        if value <= lowest:
            a, b, da, db, lowest = a + da, b + db, next_a, next_b, value
            if decrement < 1e-12:
                break
        else:
            da, db = da / 2, db / 2
    return a, b, lowest
