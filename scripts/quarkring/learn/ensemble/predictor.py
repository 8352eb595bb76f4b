"""Prediction by trained members, streamed in blocks of events × support vectors.

All generations of a member share its support vectors, so one block of K serves them all. K is
float32, and its rounding depends on which rows are computed together. So a margin that is near
enough to zero for its sign to be in doubt is computed again in float64.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from quarkring.fast.threads import parallel_map, slices
from quarkring.learn.ensemble.members import Member
from quarkring.learn.votes import accumulate_votes, last
from quarkring.progress import progress
from quarkring.quantum.kernel import Kernel

STATE_BYTES = 256 << 20  # held at a time for the events, and again for remembered support vectors
MOST_ROWS = 100_000
# Large coefficients magnify float32's rounding of K. With margins more doubtful than this, summed
# over the generations, most rows would need float64, so they get it at once.
LARGEST_ERROR_IN_FLOAT32 = 0.5
LARGEST_ERROR_IN_VALUE = 0.06  # of the median generation, whose margin may be wanted as it is


class EnsemblePredictor:
    """`members` may read each member from disk when asked for it.

    Each SVM's h is the sign of its margin or, if `soft`, the tanh of it.
    """

    def __init__(self, kernel: Kernel, members: Sequence[Member], soft: bool = False) -> None:
        self.kernel, self.members, self.soft = kernel, members, soft
        self._remembered: dict[int, tuple[Member, Any]] = {}
        self._room = STATE_BYTES

    def __reduce__(self) -> tuple[Any, ...]:
        return EnsemblePredictor, (self.kernel, self.members, self.soft)

    def margins(self, rows: np.ndarray) -> Iterator[tuple[slice, int, Member, np.ndarray]]:
        """For a span of rows and a member: the decision functions [row, generation]."""
        step = 128
        if len(rows) > step:
            step = max(16, min(STATE_BYTES // self._state_bytes(rows), MOST_ROWS))
        spans = slices(len(rows), step)
        with progress(
            what="predicting", unit="passes", total=len(spans) * len(self.members)
        ) as bar:
            for span in spans:
                states = cache(partial(self.kernel.embed, rows[span]))
                for index in range(len(self.members)):
                    member, support = self._embedded(index)
                    yield span, index, member, self._margins(rows[span], states, support, member)
                    bar.update()

    def _state_bytes(self, rows: np.ndarray) -> int:
        if self.kernel.is_linear:  # whose states a sampler may have to measure
            return 4 * len(self.members[0].coefficients)
        return int(self.kernel.embed(rows[:16]).nbytes // 16)

    def decisions(self, rows: np.ndarray) -> np.ndarray:
        """h [member, generation, row]."""
        shape = len(self.members), len(self.members[0].alphas), len(rows)
        decisions = np.empty(shape, np.float32 if self.soft else np.int8)
        for span, index, _, margins in self.margins(rows):
            decisions[index, :, span] = self._decide(margins.T)
        return decisions

    def staged_votes(self, rows: np.ndarray) -> np.ndarray:
        """[generation, row]: Σαh / Σα over all members, and over the generations up to each."""
        votes = np.empty((len(self.members[0].alphas), len(rows)))
        for span, vote in self._votes(rows):
            votes[:, span] = vote
        return votes

    def vote(self, rows: np.ndarray) -> np.ndarray:
        """Σαh / Σα over all members and generations."""
        vote = np.empty(len(rows))
        for span, by_generation in self._votes(rows):
            vote[span] = by_generation[-1]
        return vote

    def _votes(self, rows: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        for span, members in groupby(self.margins(rows), key=itemgetter(0)):
            decisions = ((member.alphas, self._decide(found.T)) for *_, member, found in members)
            yield span, last(accumulate_votes(decisions))

    def _decide(self, margins: np.ndarray) -> np.ndarray:
        if self.soft:
            return np.tanh(margins).astype(np.float32)
        if self.kernel.is_odd:  # an event without tracks is its own conjugate
            return np.sign(margins).astype(np.int8)
        return 2 * (margins > 0).view(np.int8) - 1

    def _embedded(self, index: int) -> tuple[Member, Any]:
        if index in self._remembered:
            return self._remembered[index]
        member = self.members[index]
        support = self.kernel.embed(member.support) if len(member.support) else member.support
        size = support.nbytes + member.support.nbytes + member.coefficients.nbytes
        if size <= self._room:
            self._room -= size
            self._remembered[index] = member, support
        return member, support

    def _margins(
        self, rows: np.ndarray, states: Callable[[bool], Any], support: Any, member: Member
    ) -> np.ndarray:
        """`states` gives those of the rows, in float64 or not."""
        errors = self.kernel.rounding * np.linalg.norm(member.coefficients, axis=0)
        if errors.sum() > LARGEST_ERROR_IN_FLOAT32 or np.median(errors) > LARGEST_ERROR_IN_VALUE:
            return self._expand(states(True), support, member, double=True)
        margins = self._expand(states(False), support, member, double=False)
        doubtful = np.flatnonzero((np.abs(margins) < errors).any(axis=1))
        if len(doubtful) and not self.soft:
            precise = self.kernel.embed(rows[doubtful], double=True)
            margins[doubtful] = self._expand(precise, support, member, double=True)
        return margins

    def _expand(self, states: Any, support: Any, member: Member, double: bool) -> np.ndarray:
        if self.kernel.is_linear:
            return np.asarray(states @ member.coefficients.astype(states.dtype) + member.intercepts)
        margins = np.tile(member.intercepts, (len(states), 1))
        generations = len(member.intercepts)
        # BLAS takes 16 columns twice as fast as 15.
        width = generations if generations == 1 else -(-generations // 16) * 16
        coefficients: np.ndarray = np.zeros(
            (len(support), width), float if double else self.kernel.matrix_type
        )
        coefficients[:, :generations] = member.coefficients
        tile = self.kernel.tile
        columns = slices(len(support), tile * max(1, tile // len(states)))

        def add(down: slice) -> None:
            for across in columns:
                block = self.kernel.overlaps(states[down], support[across], double)
                margins[down] += (block @ coefficients[across])[:, :generations]

        parallel_map(add, slices(len(states), tile), "predicting a member")
        return margins
