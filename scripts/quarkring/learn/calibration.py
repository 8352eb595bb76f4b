"""A monotonic map from a classifier's vote to the mean label at that vote, 2·P(+1) − 1.

The log-odds are piecewise linear in the vote, with slopes that are never negative. A Gaussian prior
leaves free the shapes that classifiers commonly need and penalises departures from them; fits under
priors of several stiffnesses are averaged by their evidence, so there is nothing to tune.

Such a fit has noise of its own, which treats the two classes unequally. So the map is then made as
symmetric as the events allow.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag, cholesky, solve_triangular
from scipy.optimize import nnls
from scipy.special import expit, ndtr, ndtri, softmax

from quarkring.errors import UserError
from quarkring.learn.metrics import summed_log_loss
from quarkring.learn.weights import balanced, event_index

QUANTILE_KNOTS = 49
EVEN_KNOTS = 17
CELLS_PER_SEGMENT = 16  # events are summed in cells, so the fit's cost is the same at any size

# Slopes are in log-odds per unit of normal score, the Gaussian quantile of a vote's rank.
SHAPE_WIDTH = 1.0
STEEPEST_SHAPE = 20.0  # an outlying vote would otherwise make the prior singular
DEPARTURE_WIDTHS = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
DEPARTURE_LENGTH = 2.0  # normal scores over which a departure persists
OFFSET_WIDTH = 10.0
SHORTEST_STEP = 0.05  # a segment that holds no events still has a finite slope

# A symmetric map is kept unless it loses more log-likelihood than this, in total or per event.
# Noise alone loses χ²/2, with a few degrees of freedom.
LARGEST_LOSS, LARGEST_LOSS_PER_EVENT = 8.0, 0.02
LARGEST_BIAS = 3.0  # standard deviations by which the vote's sign may favour one class


@dataclass(frozen=True, eq=False)
class Calibration:
    """Log-odds of the label +1 at ascending votes: linear between them, constant beyond."""

    knots: np.ndarray
    log_odds: np.ndarray

    @classmethod
    def fit(
        cls,
        vote: ArrayLike,
        label: ArrayLike,
        weight: ArrayLike | None = None,
        *,
        odd: bool = False,
        event: ArrayLike | None = None,
    ) -> Self:
        """Fit on events that the classifier was not trained on. Labels are ±1, and count equally.

        odd: the classifier is charge-symmetric, so the map must be odd.
        event: equal for the candidates of one event.
        """
        vote, label, weight = _checked(vote, label, weight, event)
        free = cls._fit_freely(vote, label, weight)
        candidates = [free._symmetrised(np.negative)]
        if odd:
            return candidates[0]
        if abs(weight @ np.sign(vote)) > LARGEST_BIAS * np.sqrt(weight.sum()):
            candidates = []
        candidates.append(free._symmetrised(_mirror_in_rank(vote, weight)))
        allowed = free._loss(vote, label, weight)
        allowed += min(LARGEST_LOSS, LARGEST_LOSS_PER_EVENT * weight.sum())
        return next((one for one in candidates if one._loss(vote, label, weight) < allowed), free)

    @classmethod
    def _fit_freely(cls, vote: np.ndarray, label: np.ndarray, weight: np.ndarray) -> Self:
        knots, steps = _knots(np.sort(vote))
        cells = _Cells.of(np.interp(vote, knots, np.arange(len(knots))), label, weight)

        # The parameters are the log-odds at the first knot and the slope of each segment.
        rises = np.append(1, steps)
        design = np.clip(cells.position[:, None] - np.arange(-1, len(steps)), 0, 1) * rises

        parameters = np.zeros(len(knots))
        fits, evidences = [], []
        for covariance in _priors(vote, knots, steps):
            parameters, evidence = _maximise(design, cells, covariance, parameters)
            fits.append(parameters)
            evidences.append(evidence)
        return cls(knots, np.cumsum(rises * (softmax(evidences) @ np.array(fits))))

    def _symmetrised(self, mirror: Callable[[np.ndarray], np.ndarray]) -> Self:
        """(L(v) − L(v*))/2, where v* is the mirror image of the vote v."""
        knots = np.union1d(np.append(self.knots, 0), mirror(self.knots))
        return type(self)(knots, (self._log_odds(knots) - self._log_odds(mirror(knots))) / 2)

    def _log_odds(self, vote: np.ndarray) -> np.ndarray:
        return np.interp(vote, self.knots, self.log_odds)

    def _loss(self, vote: np.ndarray, label: np.ndarray, weight: np.ndarray) -> float:
        return summed_log_loss(label, weight, self._log_odds(vote))

    def __call__(self, vote: ArrayLike) -> np.ndarray:
        """The expected label, in [−1, 1]."""
        return np.tanh(self._log_odds(np.asarray(vote, dtype=float)) / 2)

    def state(self) -> dict[str, np.ndarray]:
        """Plain arrays, for `numpy.savez`."""
        return {"knots": self.knots, "log_odds": self.log_odds}

    @classmethod
    def from_state(cls, state: Mapping[str, np.ndarray]) -> Self:
        return cls(np.array(state["knots"], dtype=float), np.array(state["log_odds"], dtype=float))


class _Cells(NamedTuple):
    """Events of nearly equal vote, summed."""

    position: np.ndarray  # in knots: 2.5 is midway between the third and the fourth
    total: np.ndarray  # weight
    positive: np.ndarray  # weight with the label +1

    @classmethod
    def of(cls, position: np.ndarray, label: np.ndarray, weight: np.ndarray) -> Self:
        cell = np.rint(position * CELLS_PER_SEGMENT).astype(np.intp)
        size, moment, total, positive = (
            np.bincount(cell, column)
            for column in (np.abs(weight), np.abs(weight) * position, weight, weight * (label > 0))
        )
        filled = size > 0
        return cls(moment[filled] / size[filled], total[filled], positive[filled])


def _checked(
    vote: ArrayLike, label: ArrayLike, weight: ArrayLike | None, event: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The events that have weight, with balanced weights that sum to their effective number."""
    vote, label = np.asarray(vote, dtype=float), np.asarray(label)
    weight = np.ones(vote.shape) if weight is None else np.asarray(weight, dtype=float)
    if vote.ndim != 1 or not vote.shape == label.shape == weight.shape:
        raise UserError(
            "A calibration needs one vote, label and weight per event; their shapes are "
            f"{vote.shape}, {label.shape} and {weight.shape}."
        )
    if not (np.isfinite(vote).all() and np.isfinite(weight).all()):
        raise UserError("A vote or weight is NaN or infinite; drop those events to calibrate.")
    if not np.isin(label, (-1, 1)).all():
        raise UserError(f"A calibration needs labels of ±1, not {np.unique(label)[:6].tolist()}.")
    weight, events = balanced(label > 0, weight), event_index(event, len(vote))
    by_event = weight if events is None else np.bincount(events, weight)
    counted = weight != 0
    vote, label, weight = vote[counted], label[counted], 2 * weight[counted] / (by_event @ by_event)
    # Votes that differ only by rounding must share a knot, or a step could be fitted between them.
    scale = max(np.abs(vote).max(), 1e-100)  # squares of smaller votes would underflow
    return np.round(vote / scale, 12) * scale, label, weight


def _mirror_in_rank(vote: np.ndarray, weight: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """From a vote to the one that has as much weight above it as the first has below it.

    Where the classes mirror each other, so do these votes, however the classifier distorts them.
    """
    votes, index = np.unique(vote, return_inverse=True)
    weights = np.bincount(index, weight)
    below = np.maximum.accumulate(np.cumsum(weights) - weights / 2) / weights.sum()
    return lambda given: np.interp(1 - np.interp(given, votes, below), below, votes)


def _knots(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Votes to bend at, and the step in normal score from each to the next.

    Even steps in normal score follow the tails; even steps in the vote follow a sparse middle.
    """
    events = len(ordered)
    reach = -ndtri(0.5 / events)
    ranks = (events * ndtr(np.linspace(-reach, reach, QUANTILE_KNOTS))).astype(np.intp)
    by_score = ordered[ranks]
    by_vote, spacing = np.linspace(ordered[0], ordered[-1], EVEN_KNOTS, retstep=True)
    apart = np.abs(by_vote[:, None] - by_score).min(axis=1) > spacing / 4
    knots = np.union1d(by_score, by_vote[apart])
    rank = (np.searchsorted(ordered, knots, "left") + np.searchsorted(ordered, knots, "right")) / 2
    return knots, np.diff(ndtri(rank / events)).clip(min=SHORTEST_STEP)


def _priors(vote: np.ndarray, knots: np.ndarray, steps: np.ndarray) -> Iterator[np.ndarray]:
    """Covariances of the parameters, from a vote that says nothing to one of any shape."""
    yield block_diag(OFFSET_WIDTH**2, 1e-12 * np.eye(len(steps)))
    if not len(steps):
        return
    # The log-odds are linear in a margin, and in the artanh of a probability written as 2P − 1.
    shapes = [np.diff(knots) / vote.std()]
    if np.abs(knots).max() <= 1 + 1e-6:
        inner_knots, inner_votes = (np.arctanh((1 - 1e-5) * v) for v in (knots, vote))
        shapes.append(np.diff(inner_knots) / inner_votes.std())
    slopes = SHAPE_WIDTH * (np.array(shapes) / steps).clip(max=STEEPEST_SHAPE)
    middles = np.cumsum(steps) - steps / 2
    departure = np.exp(-np.abs(middles[:, None] - middles) / DEPARTURE_LENGTH)
    for width in DEPARTURE_WIDTHS:
        yield block_diag(OFFSET_WIDTH**2, slopes.T @ slopes + width**2 * departure)


def _maximise(
    design: np.ndarray, cells: _Cells, covariance: np.ndarray, parameters: np.ndarray
) -> tuple[np.ndarray, float]:
    """The most probable parameters with no negative slope, and the log evidence after Laplace."""
    # Inverting the factor keeps the precision positive definite under rounding.
    whitening = np.linalg.inv(cholesky(covariance, lower=True))
    precision = whitening.T @ whitening

    def cost(at: np.ndarray) -> float:
        log_odds = design @ at
        entropy = cells.total @ np.logaddexp(0, log_odds) - cells.positive @ log_odds
        return float(entropy + at @ precision @ at / 2)

    for _ in range(100):
        probability = expit(design @ parameters)
        gradient = design.T @ (cells.total * probability - cells.positive) + precision @ parameters
        # Leaving out the cells of negative weight keeps the Hessian positive; the optimum stays.
        curvature = cells.total.clip(min=0) * probability * (1 - probability)
        root = cholesky((design.T * curvature) @ design + precision)

        # Newton's step under the bounds. Only the first row of the triangle holds the offset,
        # which is unbounded, so the slopes are solved without it.
        target = root @ parameters - solve_triangular(root, gradient, trans="T")
        slopes = nnls(root[1:, 1:], target[1:], maxiter=5000)[0] if len(target) > 1 else target[1:]
        step = np.append((target[0] - root[0, 1:] @ slopes) / root[0, 0], slopes) - parameters
        if -gradient @ step < 1e-8:
            break
        before = cost(parameters)
        while cost(parameters + step) > before:
            step /= 2
        parameters = parameters + step
    occam = np.log(np.diag(whitening) / np.diag(root)).sum()
    return parameters, occam - cost(parameters)
