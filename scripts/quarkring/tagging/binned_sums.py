"""Sums of event weights by bin of r, and the estimates and errors that follow from them.

Every estimate is a ratio of such sums. Its variance is Σ weight² · influence² over events, where an
event's influence is the derivative of the estimate with respect to its weight. That holds for
weights of either sign, and is the binomial variance when they are all equal.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

# An event's outcome, flavour · sign(qr): wrong, undecided, right. Its mean is the dilution 1 − 2w.
OUTCOMES = np.array([-1.0, 0.0, 1.0])


class Estimate(NamedTuple):
    value: np.ndarray
    variance: np.ndarray

    def minus(self, other: "Estimate") -> "Estimate":
        """The difference from an estimate on independent events."""
        return Estimate(self.value - other.value, self.variance + other.variance)


def ratio(numerator: np.ndarray, denominator: np.ndarray | float) -> np.ndarray:
    """The quotient, and NaN where the denominator is not positive."""
    return numerator / np.where(np.greater(denominator, 0), denominator, np.nan)


@dataclass(frozen=True)
class BinnedSums:
    """Σ weight and Σ weight² of a sample, with a row a bin and a column an outcome."""

    sums: np.ndarray
    squares: np.ndarray

    def merged(self) -> "BinnedSums":
        """The same events in a single bin."""
        return BinnedSums(
            self.sums.sum(axis=0, keepdims=True), self.squares.sum(axis=0, keepdims=True)
        )

    @cached_property
    def total(self) -> float:
        return float(self.sums.sum())

    @cached_property
    def content(self) -> np.ndarray:
        """The weight in each bin; NaN where it is empty, or negative weights have cancelled it."""
        content = self.sums.sum(axis=1)
        return np.where(content > 1e-9 * np.sqrt(self.squares_inside), content, np.nan)

    @cached_property
    def squares_inside(self) -> np.ndarray:
        return self.squares.sum(axis=1)

    @cached_property
    def squares_outside(self) -> np.ndarray:
        return self.squares_inside.sum() - self.squares_inside

    @cached_property
    def epsilon(self) -> Estimate:
        """The share of the sample in each bin."""
        share = ratio(self.sums.sum(axis=1), self.total)
        spread = self.squares_inside * (1 - share) ** 2 + self.squares_outside * share**2
        return Estimate(share, ratio(ratio(spread, self.total), self.total))

    @cached_property
    def dilution(self) -> Estimate:
        """1 − 2w in each bin."""
        mean = self.sums @ OUTCOMES / self.content
        spread = (self._floored_squares * (OUTCOMES - mean[:, None]) ** 2).sum(axis=1)
        return Estimate(mean, spread / self.content**2)

    @property
    def wrong_tag_fraction(self) -> Estimate:
        return Estimate((1 - self.dilution.value) / 2, self.dilution.variance / 4)

    @cached_property
    def eff(self) -> Estimate:
        """ε(1 − 2w)² in each bin; zero where w is not defined."""
        eff = self.epsilon.value * np.nan_to_num(self.dilution.value) ** 2
        inside = (self._floored_squares * (self._gain - eff[:, None]) ** 2).sum(axis=1)
        spread = inside + self.squares_outside * eff**2
        return Estimate(eff, ratio(ratio(spread, self.total), self.total) + self._second_order)

    @cached_property
    def total_eff(self) -> Estimate:
        """Σ ε(1 − 2w)², as an array of one element."""
        variance = (self._floored_squares * self.influence**2).sum() + self._second_order.sum()
        return Estimate(self.eff.value.sum(keepdims=True), np.atleast_1d(variance))

    @cached_property
    def influence(self) -> np.ndarray:
        """The derivative of Σ ε(1 − 2w)² with respect to each entry of `sums`."""
        return ratio(self._gain - self.eff.value.sum(), self.total)

    @cached_property
    def _gain(self) -> np.ndarray:
        """The derivative of content · dilution² with respect to each entry of `sums`."""
        dilution = np.nan_to_num(self.dilution.value)[:, None]
        return dilution * (2 * OUTCOMES - dilution)

    @cached_property
    def _second_order(self) -> np.ndarray:
        """The 2σ⁴ in the variance of a square, which is all that is left of it at w = ½."""
        return 2 * (self.epsilon.value * np.nan_to_num(self.dilution.variance)) ** 2

    @cached_property
    def _floored_squares(self) -> np.ndarray:
        """`squares`, where seeing no wrong (or no right) tag in a bin is uncertain by one event."""
        one_event = np.nan_to_num(self.squares_inside / self.content)[:, None]
        return np.where((self.squares == 0) & (OUTCOMES != 0), one_event**2, self.squares)
