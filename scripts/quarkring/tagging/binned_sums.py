"""Sums of weights by flavour, bin of r and outcome, and the estimates and errors that follow.

Each flavour's sums are divided by their total, so both flavours count equally. Every estimate is a
function of the sums, and its variance is gᵀVg, with g its gradient and V the sums' covariance.
That holds for weights of either sign, and is the binomial variance when they are all equal.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

# A row's outcome, flavour · sign(qr): wrong, undecided, right. Its mean is the dilution 1 − 2w.
OUTCOMES = np.array([-1.0, 0.0, 1.0])
_STEP = 1e-30  # of a complex-step derivative, which has no rounding error however small it is

# From each flavour's shares [..., flavour, bin, outcome] to a value [..., bin].
Quantity = Callable[[np.ndarray], np.ndarray]


class Estimate(NamedTuple):
    value: np.ndarray
    variance: np.ndarray


def _ratio(numerator: np.ndarray, denominator: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    """`otherwise` where a bin is empty, or negative weights have cancelled it."""
    filled = denominator.real > 1e-12
    return np.where(filled, numerator / np.where(filled, denominator, 1), otherwise)


def _epsilon(shares: np.ndarray) -> np.ndarray:
    return shares.sum(axis=-1)


def _w(shares: np.ndarray) -> np.ndarray:
    return (1 - _ratio(shares @ OUTCOMES, _epsilon(shares))) / 2


def _eff(shares: np.ndarray) -> np.ndarray:
    return _ratio((shares @ OUTCOMES) ** 2, _epsilon(shares), 0)


def _pooled(quantity: Quantity) -> Quantity:
    return lambda shares: quantity(shares.mean(axis=-3))


def _difference(quantity: Quantity) -> Quantity:
    return lambda shares: quantity(shares[..., 0, :, :]) - quantity(shares[..., 1, :, :])


def _summed(quantity: Quantity) -> Quantity:
    return lambda shares: quantity(shares).sum(axis=-1, keepdims=True)


def _mu(shares: np.ndarray) -> np.ndarray:
    return _ratio(_difference(_epsilon)(shares), 2 * _pooled(_epsilon)(shares))


def _mean_w(shares: np.ndarray) -> np.ndarray:
    """The mean of the two flavours' w, which is the pooled w minus μΔw/2."""
    return _w(shares).mean(axis=-2)


def _eff_of_mean_w(shares: np.ndarray) -> np.ndarray:
    eff = _pooled(_epsilon)(shares) * (1 - 2 * _mean_w(shares)) ** 2
    return np.where(np.isnan(eff), 0, eff)


@dataclass(frozen=True)
class BinnedSums:
    """`sums` is [flavour, bin, outcome], with B⁰ first; `covariance` is that of `sums.ravel()`."""

    sums: np.ndarray
    covariance: np.ndarray

    def merged(self) -> BinnedSums:
        """The same rows in a single bin."""
        joined = self.covariance.reshape(2 * self.sums.shape).sum(axis=(1, 4)).reshape(6, 6)
        return BinnedSums(self.sums.sum(axis=1, keepdims=True), joined)

    def estimates(self) -> dict[str, Estimate]:
        """Each quantity in each bin."""
        return {
            "epsilon": self._estimate(_pooled(_epsilon)),
            "w": self._pooled_w,
            "eff": self._eff(_pooled(_eff)),
            "delta_epsilon": self._estimate(_difference(_epsilon)),
            "mu": self._estimate(_mu),
            "delta_w": self._estimate(_difference(_w), self._unseen),
            "delta_eff": self._delta_eff(_difference(_eff)),
        }

    def mean_of_flavours(self) -> tuple[Estimate, Estimate]:
        """Each bin's w as the mean of the two flavours' w, and Σ ε(1 − 2w)² from that."""
        w = self._estimate(_mean_w, self._unseen)
        eff = self._estimate(_summed(_eff_of_mean_w), self._unseen)
        return w, _with_second_order(eff, _pooled(_epsilon)(self.sums / self._totals), w)

    @cached_property
    def total_eff(self) -> Estimate:
        """Σ ε(1 − 2w)², as an array of one element."""
        return self._eff(_summed(_pooled(_eff)))

    @property
    def total_delta_eff(self) -> Estimate:
        return self._delta_eff(_summed(_difference(_eff)))

    @property
    def influence(self) -> np.ndarray:
        """The derivative of Σ ε(1 − 2w)² by each entry of `sums.ravel()`."""
        return _summed(_pooled(_eff))(self._stepped_shares).imag[:, 0] / _STEP

    @cached_property
    def _totals(self) -> np.ndarray:
        return self.sums.sum(axis=(1, 2), keepdims=True)

    @cached_property
    def _stepped_shares(self) -> np.ndarray:
        """[entry, flavour, bin, outcome], where one entry of `sums` has an imaginary step."""
        stepped = self.sums + 1j * _STEP * np.eye(self.sums.size).reshape(-1, *self.sums.shape)
        return stepped / stepped.sum(axis=(2, 3), keepdims=True)

    def _estimate(self, quantity: Quantity, extra: np.ndarray | None = None) -> Estimate:
        """`extra` is added to the variance of each sum."""
        value = quantity(self.sums / self._totals)
        gradient = quantity(self._stepped_shares).imag / _STEP
        variance = (gradient * (self.covariance @ gradient)).sum(axis=0).clip(min=0)
        variance += 0 if extra is None else extra.ravel() @ gradient**2
        return Estimate(value, np.where(np.isnan(value), np.nan, variance))

    @cached_property
    def _pooled_w(self) -> Estimate:
        return self._estimate(_pooled(_w), self._unseen_in_both)

    def _eff(self, quantity: Quantity) -> Estimate:
        epsilon = _pooled(_epsilon)(self.sums / self._totals)
        estimate = self._estimate(quantity, self._unseen_in_both)
        return _with_second_order(estimate, epsilon, self._pooled_w)

    def _delta_eff(self, quantity: Quantity) -> Estimate:
        estimate = self._estimate(quantity, self._unseen)
        for flavour, shares in enumerate(self.sums / self._totals):
            w = self._estimate(lambda both, own=flavour: _w(both[..., own, :, :]), self._unseen)  # type: ignore[misc]
            estimate = _with_second_order(estimate, _epsilon(shares), w)
        return estimate

    @cached_property
    def _unseen(self) -> np.ndarray:
        """A variance of one event where a flavour has no wrong tag, or no right one, in a bin."""
        squares = np.einsum("fiofip->fi", self.covariance.reshape(2 * self.sums.shape))
        one_event = _ratio(squares / self._totals[..., 0], _epsilon(self.sums / self._totals), 0)
        return self._empty * (OUTCOMES != 0) * one_event[..., None] ** 2

    @property
    def _unseen_in_both(self) -> np.ndarray:
        return self._unseen * self._empty.all(axis=0) / 2

    @property
    def _empty(self) -> np.ndarray:
        return self.covariance.diagonal().reshape(self.sums.shape) == 0


def _with_second_order(estimate: Estimate, epsilon: np.ndarray, w: Estimate) -> Estimate:
    """Add the 2σ⁴ in the variance of (1 − 2w)², which is all that is left of it at w = ½."""
    term = 2 * (epsilon * 4 * np.nan_to_num(w.variance)) ** 2
    term = term if len(term) == len(estimate.value) else term.sum()
    return Estimate(estimate.value, estimate.variance + term)
