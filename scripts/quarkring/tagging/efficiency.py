"""The effective tagging efficiency, ε_eff = Σ εᵢ(1 − 2wᵢ)² over bins of r = |qr|.

Both flavours get the same total weight. Bins are closed on the right, and an event with qr = 0
counts as half wrong. Differences are B⁰ minus anti-B⁰, by true flavour. Efficiencies are fractions.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from quarkring.errors import UserError
from quarkring.learn.weights import balanced, event_index
from quarkring.tagging.binned_sums import OUTCOMES, BinnedSums, Estimate

Bins = str | Sequence[float] | np.ndarray

EDGES = {
    "published": (0, 0.1, 0.25, 0.5, 0.625, 0.75, 0.875, 1),
    "belle2": (0, 0.1, 0.25, 0.45, 0.6, 0.725, 0.875, 1),
}
EQUAL_BINS = 7
MOST_BINS = 200
QUANTITIES = ("epsilon", "w", "eff", "r_mean", "delta_epsilon", "mu", "delta_w", "delta_eff")
# How far rounding may have moved a value off an edge, or off zero, in each precision.
SINGLE_ROUNDING = 2.5e-7
DOUBLE_ROUNDING = 1e-12


class TaggingEfficiency:
    """What `tagging_efficiency` measured. The tables are built when first asked for."""

    def __init__(
        self,
        is_b0: np.ndarray,
        qr: np.ndarray,
        bins: Bins,
        weight: np.ndarray,
        event: np.ndarray | None,
    ) -> None:
        self._weight, self._event, self._r = weight, event, np.abs(qr)
        self.edges, self._bin, undecided = in_bins(qr, bins, weight)
        shape = 2, len(self.edges) - 1, len(OUTCOMES)
        right = ((qr > 0) == is_b0) & ~undecided
        row = self._bin + ~is_b0 * self._bin.dtype.type(shape[1])
        self._cell = (len(OUTCOMES) * row + undecided + right + right).astype(np.intp)
        sums = np.bincount(self._cell, weight, math.prod(shape))
        self._sums = BinnedSums(
            sums.reshape(shape), self._covariance(self._cell, weight, len(sums))
        )

    def __repr__(self) -> str:
        return f"TaggingEfficiency({self.value:.2%} ± {self.error:.2%})"

    @property
    def value(self) -> float:
        """ε_eff."""
        return float(self._sums.total_eff.value[0])

    @property
    def error(self) -> float:
        """The statistical error of ε_eff."""
        return float(np.sqrt(self._sums.total_eff.variance[0]))

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per bin. What its events do not determine, such as an empty bin's w, is NaN."""
        return self._frame(self.edges, self._bin, self._sums.estimates())

    @cached_property
    def total(self) -> pd.DataFrame:
        """One row, for all events. Its `eff` and `delta_eff` are the sums of the bins'."""
        estimates = self._sums.merged().estimates()
        estimates |= {"eff": self._sums.total_eff, "delta_eff": self._sums.total_delta_eff}
        return self._frame(self.edges[[0, -1]], np.zeros_like(self._bin), estimates)

    def mean_of_flavours(self) -> tuple[Estimate, Estimate]:
        """Each bin's w, and ε_eff, as the fit of a control sample defines them."""
        return self._sums.mean_of_flavours()

    def event_shifts(self) -> np.ndarray:
        """How much each event moves ε_eff, to first order, at the place of its first row."""
        shifts = self._weight * self._sums.influence[self._cell]
        return shifts if self._event is None else np.bincount(self._event, shifts, len(shifts))

    def _covariance(self, cell: np.ndarray, values: np.ndarray, cells: int) -> np.ndarray:
        """Of the sums of `values` in each cell, where events are independent and rows are not."""
        if self._event is None:
            return np.diag(np.bincount(cell, values**2, cells))
        from scipy.sparse import csr_array

        by_event = csr_array((values, (self._event, cell)), (len(cell), cells))
        return (by_event.T @ by_event).toarray()

    def _frame(
        self, edges: np.ndarray, row: np.ndarray, estimates: dict[str, Estimate]
    ) -> pd.DataFrame:
        rows = len(edges) - 1
        content = np.bincount(row, self._weight, rows)
        content = np.where(np.isnan(estimates["w"].value), np.nan, content)
        r_mean = np.bincount(row, self._weight * self._r, rows) / content
        spread = self._covariance(row, self._weight * (self._r - r_mean[row]), rows).diagonal()
        estimates["r_mean"] = Estimate(r_mean, spread / content**2)
        columns = {"r_low": edges[:-1], "r_high": edges[1:], "events": np.bincount(row, None, rows)}
        for name in QUANTITIES:
            value, variance = estimates[name]
            columns |= {name: value, f"{name}_err": np.sqrt(variance)}
        return pd.DataFrame(columns)


def tagging_efficiency(
    flavour: ArrayLike,
    qr: ArrayLike,
    bins: Bins = "published",
    sample_weight: ArrayLike | None = None,
    event: ArrayLike | None = None,
) -> TaggingEfficiency:
    """Measure a tagger: `.value` and `.error` of ε_eff, a `.table` by bin of r, and its `.total`.

    `flavour` is the truth, +1 for B⁰ and −1 (or 0) for anti-B⁰; `qr` is the tag, in [−1, 1].
    `bins` is "published", "belle2", "equal" (seven of equal weight, fewer if ties force it) or
    edges that rise from 0 to 1. Weights may be negative if each flavour's sum is positive.
    `event` has one or more columns that are equal for the candidates of one event, such as its
    run and event numbers. Without it, every row is taken for an independent event.
    """
    is_b0, weight = _checked_truth(flavour, sample_weight)
    tags, events = checked_tags(qr, "qr", len(is_b0)), event_index(event, len(is_b0))
    return TaggingEfficiency(is_b0, tags, bins, weight, events)


def paired_difference(
    flavour: ArrayLike,
    qr_a: ArrayLike,
    qr_b: ArrayLike,
    bins: Bins = "published",
    sample_weight: ArrayLike | None = None,
    event: ArrayLike | None = None,
) -> tuple[float, float]:
    """ε_eff(a) − ε_eff(b) on the same events, and its error, in which what they share cancels."""
    is_b0, weight = _checked_truth(flavour, sample_weight)
    events = event_index(event, len(is_b0))
    a, b = (
        TaggingEfficiency(is_b0, checked_tags(qr, name, len(is_b0)), bins, weight, events)
        for name, qr in (("qr_a", qr_a), ("qr_b", qr_b))
    )
    return a.value - b.value, float(np.linalg.norm(a.event_shifts() - b.event_shifts()))


def in_bins(
    qr: np.ndarray, bins: Bins, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The edges, each event's bin from 0 on, and whether its qr is 0."""
    # Single precision is told by the values, since its type is lost in any table of doubles.
    rounding = SINGLE_ROUNDING if (qr.astype(np.float32) == qr).all() else DOUBLE_ROUNDING
    r = np.abs(qr)
    edges = _edges(bins, r, weight, rounding)
    # A pass for each edge is several times faster than a binary search for each event.
    which = np.zeros(len(qr), np.min_scalar_type(2 * len(edges) * len(OUTCOMES)))
    for edge in edges[1:-1]:
        which += r > edge + rounding
    return edges, which, r <= rounding


def _edges(bins: Bins, r: np.ndarray, weight: np.ndarray, rounding: float) -> np.ndarray:
    if isinstance(bins, str) and bins == "equal":
        return _equal_edges(r, weight, rounding)
    try:
        edges = np.array(EDGES[bins] if isinstance(bins, str) else bins, dtype=float)
    except KeyError, TypeError, ValueError:
        edges = np.empty(0)
    if edges.ndim != 1 or len(edges) < 2:
        raise UserError(f'bins is {bins!r}; use "published", "belle2", "equal" or a list of edges.')
    if len(edges) > MOST_BINS + 1:
        raise UserError(f"bins has {len(edges):,} edges; use at most {MOST_BINS} bins.")
    if edges[0] != 0 or edges[-1] != 1 or not (np.diff(edges) > 0).all():
        raise UserError(f"bins has the edges {edges.tolist()}; they must rise from 0 to 1.")
    return edges


def _equal_edges(r: np.ndarray, weight: np.ndarray, rounding: float) -> np.ndarray:
    """Edges in the gaps between events that come nearest to sharing the weight equally."""
    if (weight == weight[0]).all():
        r, below = np.sort(r), np.arange(1.0, len(r) + 1)
    else:
        counted = np.flatnonzero(weight)
        order = counted[np.argsort(r[counted])]
        r, below = r[order], np.cumsum(weight[order])
    gaps = np.flatnonzero(np.diff(r) > 2 * rounding)
    if not len(gaps):
        return np.array([0.0, 1.0])
    share = EQUAL_BINS * below[gaps] / below[-1]
    cuts = np.unique([gaps[np.abs(share - k).argmin()] for k in range(1, EQUAL_BINS)])
    return np.concatenate([[0], (r[cuts] + r[cuts + 1]) / 2, [1]])


def checked_column(values: ArrayLike, name: str, events: int | None = None) -> np.ndarray:
    try:
        column = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise UserError(f"{name} must hold numbers: {error}.") from None
    if column.ndim != 1:
        raise UserError(f"{name} has the shape {column.shape}; give one number per event.")
    if events is not None and len(column) != events:
        raise UserError(f"{name} has {len(column)} events and flavour has {events}; align them.")
    if not (finite := np.isfinite(column)).all():
        other_remedy = ", or give an untagged one qr = 0" if name.startswith("qr") else ""
        raise UserError(
            f"{name} is NaN or infinite for {(~finite).sum()} of {len(column)} events, first in "
            f"row {finite.argmin()}; drop those events{other_remedy}."
        )
    return column


def _checked_truth(
    flavour: ArrayLike, sample_weight: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each event is a B⁰, and its weight, scaled so that each flavour's sum to 1."""
    flavour = checked_column(flavour, "flavour")
    if not len(flavour):
        raise UserError("flavour is empty; a tagging efficiency needs events.")
    is_b0 = flavour == 1
    if not ((is_b0 | (flavour == -1)).all() or (is_b0 | (flavour == 0)).all()):
        found = ", ".join(f"{value:g}" for value in np.unique(flavour)[:6])
        raise UserError(
            f"flavour has values such as {found}; use +1 for B⁰ and either −1 or 0 for anti-B⁰, "
            "and drop unmatched events."
        )
    if is_b0.all() or not is_b0.any():
        raise UserError(
            "flavour has only one value. A tagging efficiency needs both flavours, since a tagger "
            "that always gives the same answer would be right on every event."
        )
    if sample_weight is None:
        return is_b0, balanced(is_b0, np.ones(len(flavour)))
    return is_b0, balanced(is_b0, checked_column(sample_weight, "sample_weight", len(flavour)))


def checked_tags(values: ArrayLike, name: str, events: int) -> np.ndarray:
    qr = checked_column(values, name, events)
    if max(qr.max(), -qr.min()) > 1 + 4 * SINGLE_ROUNDING:
        raise UserError(f"{name} runs from {qr.min():g} to {qr.max():g}; it must lie in [−1, 1].")
    return qr
