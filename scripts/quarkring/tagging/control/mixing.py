"""The fit of one bin of r.

Given Δt, the tag q and the signal flavour s have the probability p/4, with

    p = 1 + a·q − s·C·(b·q + c),    a = μD − Δw,    b = D − μΔw,    c = μ,

where C is the mean of cos(Δm Δt). That is linear in (a, b, c), so the likelihood equations are a
least-squares fit with the weights 1/p, repeated until those settle. With negative event weights
the likelihood itself has no maximum, since it rises without limit where p nears 0. Keeping p above
a floor in the weights removes that, and leaves the equations unbiased.
"""

from dataclasses import dataclass

import numpy as np

Q, S = np.array([1, 1, -1, -1]), np.array([1, -1, 1, -1])  # the four outcomes
FLOOR = 0.02
MOST_STEPS, SETTLED = 100, 1e-10
WORST_CONDITION = 1e10


@dataclass(frozen=True)
class BinFit:
    values: np.ndarray  # w, Δw and μ
    shifts: np.ndarray  # [event, value]: how far each event moves them
    by_resolution: np.ndarray  # [value, free parameter of the resolution]
    amplitude: float  # b, that of the mixing asymmetry


def fit_bin(
    q: np.ndarray, s: np.ndarray, cosine: np.ndarray, by_resolution: np.ndarray, weight: np.ndarray
) -> BinFit | None:
    """None if its events do not determine it. A tag of 0 counts as half of each sign.

    `by_resolution` is the derivative of the cosine, [event, free parameter].
    """
    seen = (1 + np.outer(q, Q)) / 2 * (s[:, None] == S)
    design = np.stack(
        np.broadcast_arrays(Q, -np.outer(cosine, S * Q), -np.outer(cosine, S)), axis=2
    )
    flat, linear = design.reshape(-1, 3), np.zeros(3)
    for count in range(MOST_STEPS):
        p = 1 + (flat @ linear).reshape(-1, 4)
        weighted = design * (weight[:, None] / np.maximum(p, FLOOR))[..., None]
        scores = np.einsum("eo,eok->ek", seen - p / 4, weighted)
        information = weighted.reshape(-1, 3).T @ flat / 4
        least, *_, most = np.linalg.eigvalsh(information)
        if not least > most / WORST_CONDITION > 0:
            return None
        step = np.linalg.solve(information, scores.sum(axis=0))
        if np.abs(step).max() < SETTLED:
            break
        linear += step / (1 + count // 10)  # shorter steps end an oscillation
    a, b, c = linear
    if not abs(c) < 1:
        return None
    dilution = (b - c * a) / (1 - c * c)
    by_linear = np.array([-c, 1, 2 * c * dilution - a]) / (1 - c * c)  # of the dilution
    jacobian = np.array([-by_linear / 2, c * by_linear + [-1, 0, dilution], [0, 0, 1]])
    to_values = jacobian @ np.linalg.inv(information)
    by_cosine = np.einsum("o,eok->ke", -S * (b * Q + c) / 4, weighted)
    values = np.array([(1 - dilution) / 2, c * dilution - a, c])
    return BinFit(values, scores @ to_values.T, -to_values @ by_cosine @ by_resolution, b)
