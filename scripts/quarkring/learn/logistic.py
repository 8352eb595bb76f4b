"""Logistic regression on one variable, by Newton's method, quick enough to run in every loss."""

import numpy as np

from quarkring.fast.jit import compiled, inlined


@inlined
def _expansion(
    x: np.ndarray,
    y: np.ndarray,
    share: np.ndarray,
    ridge: tuple[float, float],
    a: float,
    b: float,
    residuals: np.ndarray,
) -> tuple[float, float, float, float]:
    """The penalised loss at (a, b), Newton's step in each, and Newton's decrement."""
    value, ga, gb = ridge[0] * a * a / 2 + ridge[1] * b * b / 2, ridge[0] * a, ridge[1] * b
    haa, hab, hbb = ridge[0], 0.0, ridge[1] + 1e-12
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
def fit_logistic(
    x: np.ndarray,
    y: np.ndarray,
    share: np.ndarray,
    ridge: tuple[float, float],
    residuals: np.ndarray,
) -> tuple[float, float, float]:
    """min over a, b of Σ share · (ln(1 + eᶻ) − yz) + ridge · (a², b²)/2, with z = ax + b.

    Returns a, b and the minimum, and fills `residuals` with share · (p − y).
    """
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
