"""Measuring the start and the finalists again, and choosing the one that is returned.

The best of many noisy scores is biased upward, so no score of the search is reported as a gain.
With errors, the best of the finalists would be biased in turn. So there are three sets of seeds:
one for the search, one to choose among the finalists, and one for the gain that is reported.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from quarkring.aperture.optimisation.problem import Problem
from quarkring.aperture.optimisation.workers import Workers
from quarkring.progress import progress

# The first seed of each set. The reported ones are those that `boundary` makes.
REPORTED_SEEDS, SEARCH_SEEDS, CHOOSING_SEEDS = 0, 1000, 2000
# The errors by which a gain must exceed zero. Without seeds, one measurement both chooses a
# finalist and gives its gain, and the best of five equal rings often leads by two errors.
SIGNIFICANCE_WITH_SEEDS, SIGNIFICANCE_WITHOUT_SEEDS = 1, 3
CALLS_AT_ONCE = 64  # between two updates of the progress bar


@dataclass(frozen=True)
class Measured:
    """Arrays are over the objectives."""

    scores: np.ndarray  # means over the seeds
    gain: np.ndarray  # over the start
    gain_err: np.ndarray
    answers: dict[int | None, Any]  # of `Problem.verify`, by seed
    significance: int

    @property
    def beats_start(self) -> bool:
        """Whether one objective gains significantly, and none loses more than its error."""
        gains = self.gain > self.significance * self.gain_err
        return bool(gains.any() and (self.gain >= -self.gain_err).all())


@dataclass(frozen=True)
class Verification:
    """Points are known by their number in the history, in which the start is 0."""

    finalists: dict[int, Measured]  # the start, and then the others from the best down
    best: int
    before: Measured
    after: Measured


def verify(problem: Problem, workers: Workers, settings: Mapping[int, Any]) -> Verification:
    """`settings` are those of the start and of each finalist."""

    def seeds(first: int) -> Sequence[int | None]:
        return range(first, first + problem.errors.seeds) if problem.errors else [None]

    def preference(number: int) -> tuple[bool, float, float]:
        """The product treats two objectives alike, whatever their units."""
        return number == 0, finalists[number].scores.prod(), finalists[number].scores.sum()

    finalists = _measure(workers, settings, seeds(CHOOSING_SEEDS), ideal_too=False)
    finalists = {k: finalists[k] for k in sorted(finalists, key=preference, reverse=True)}
    best = next((number for number, own in finalists.items() if own.beats_start), 0)
    pair = {number: settings[number] for number in (0, best)}
    reported = _measure(workers, pair, seeds(REPORTED_SEEDS), ideal_too=True)
    best = best if reported[best].beats_start else 0
    return Verification(finalists, best, reported[0], reported[best])


def _measure(
    workers: Workers, settings: Mapping[int, Any], seeds: Sequence[int | None], ideal_too: bool
) -> dict[int, Measured]:
    tracked = list(dict.fromkeys([*[None] * ideal_too, *seeds]))
    cases = [(number, seed) for number in settings for seed in tracked]
    answers: dict[tuple[int, int | None], Any] = {}
    with progress(what="Measuring again", unit="rings", total=len(cases)) as bar:
        for first in range(0, len(cases), CALLS_AT_ONCE):
            batch = cases[first : first + CALLS_AT_ONCE]
            calls = [(settings[number], seed, False) for number, seed in batch]
            answers |= zip(batch, workers.map("verify", calls), strict=True)
            bar.update(len(batch))

    def scores(number: int) -> np.ndarray:
        """[value or error, seed, objective]."""
        return np.moveaxis(np.array([answers[number, seed]["scores"] for seed in seeds]), 2, 0)

    significance = SIGNIFICANCE_WITHOUT_SEEDS if None in seeds else SIGNIFICANCE_WITH_SEEDS
    (before, before_err), measured = scores(0), {}
    for number in settings:
        after, after_err = scores(number)
        gains = after - before
        error = np.linalg.norm(np.hypot(before_err, after_err), axis=0) / len(seeds) * bool(number)
        if len(seeds) > 1:
            error = np.maximum(error, gains.std(axis=0, ddof=1) / np.sqrt(len(seeds)))
        own = {seed: answers[number, seed] for seed in tracked}
        measured[number] = Measured(
            after.mean(axis=0), gains.mean(axis=0), error, own, significance
        )
    return measured
