"""A working-set solver for the dual of the soft-margin SVM, which can be warm-started.

With βᵢ = yᵢαᵢ it maximises yᵀβ − ½βᵀKβ subject to Σβ = 0 and 0 ≤ αᵢ ≤ Cᵢ. The gradient is
g = y − Kβ. The gap is the largest g whose β may rise minus the smallest whose β may fall, and the
solver stops when it is below `tolerance`, as LIBSVM does. Each round takes the variables that
violate the conditions most, improves them pair by pair in cache, and then reads their rows of K
once to update g.

Reading rows is what takes the time. So between phases, each of which narrows the gap fourfold,
variables that are firmly at a bound have their columns moved to the end of every row, where the
rounds do not read them.
"""

import warnings

import numpy as np

from quarkring.fast.threads import aligned
from quarkring.learn.ensemble import _smo

INNER_GAP = 0.3  # of the whole problem's
INNER_STEPS = 20  # for each variable of the working set
ROUNDS = 20  # for each event, in one phase
PHASE = 0.25
PHASES = 100
# Moving columns is a pass over all of K, so it waits for a phase that read this share of the rows.
WORTH_MOVING = 1.0


def working_set_size(events: int) -> int:
    """A larger set reads fewer rows, and pays for that in its own square of K."""
    return min(max(512, 2 ** (events // 12).bit_length() // 2), 4096)


class Solver:
    """Labels are ±1. Successive calls of `solve` start from the last answer.

    With `overwrite` it may reorder the columns of `gram` itself; otherwise those of a copy.
    """

    def __init__(
        self, gram: np.ndarray, label: np.ndarray, tolerance: float = 1e-3, overwrite: bool = False
    ) -> None:
        self._gram = np.ascontiguousarray(gram, np.float32)
        self._owned = overwrite or not np.may_share_memory(self._gram, gram)
        self.label, self.tolerance = np.asarray(label, float), tolerance
        self.intercept, self.entries_read = 0.0, 0
        # These are in the order of the columns. `_event` is each column's event, and so its row.
        self._event = np.arange(len(label))
        self._diagonal = self._gram.diagonal().copy()
        self._beta, self._gradient = np.zeros(len(label)), self.label.copy()
        self._size = working_set_size(len(label))
        self._block = aligned((self._size + 5, self._size + 16))

    @property
    def beta(self) -> np.ndarray:
        return self._beta[np.argsort(self._event)]

    @property
    def decision(self) -> np.ndarray:
        """The decision function on the training events, which follows from the gradient."""
        return self.label - self._gradient[np.argsort(self._event)] + self.intercept

    def solve(self, box: np.ndarray) -> None:
        """Solve with the bounds Cᵢ in `box`, none smaller than in the call before."""
        limits = (self.label * box)[self._event]
        self._bounds = np.array([np.minimum(limits, 0), np.maximum(limits, 0)])
        events, rows_read = len(box), 0
        for _ in range(PHASES):
            rise, fall, top, bottom = self._scores(events)
            if top + bottom < self.tolerance:
                break
            active = events
            if rows_read > WORTH_MOVING * events > 4 * self._size:
                active = self._gather_columns((rise >= -bottom) | (fall >= -top))
            rows_read, settled = self._phase(active, max(PHASE * (top + bottom), self.tolerance))
            if not settled:
                warnings.warn("The SVM did not converge; lower C.", stacklevel=2)
                break
        free = (self._beta > self._bounds[0]) & (self._beta < self._bounds[1])
        if free.any():
            self.intercept = float(self._gradient[free].mean())
        else:  # anywhere in the gap will do; with one class it has one end, which is that label
            ends = [end for end in (top, -bottom) if np.isfinite(end)]
            self.intercept = float(np.mean(ends or [0]))

    def _scores(self, active: int) -> tuple[np.ndarray, np.ndarray, float, float]:
        rise, fall = np.empty((2, active))
        top, bottom = _smo.scores(self._gradient, self._beta, self._bounds, rise, fall)
        return rise, fall, top, bottom

    def _phase(self, active: int, goal: float) -> tuple[int, bool]:
        """Narrow the gap of the first `active` variables. Returns rows read, and success."""
        gram = self._gram.view()
        gram.flags.writeable = False  # one compiled version then serves read-only input too
        before, kept, rows_read = self._beta.copy(), np.empty(0, np.intp), 0
        for _ in range(1000 + ROUNDS * active):
            rise, fall, top, bottom = self._scores(active)
            if top + bottom < goal:
                break
            chosen = self._working_set(rise, fall, kept)
            problem = gram, self._event[chosen], chosen, self._diagonal, self._gradient, self._beta
            inner = max(INNER_GAP * (top + bottom), self.tolerance / 2), INNER_STEPS * len(chosen)
            change = _smo.improve(*problem, self._bounds, *inner, self._block)
            moved = np.flatnonzero(change)
            _smo.descend(gram, self._event[chosen[moved]], change[moved], self._gradient, 0, active)
            rows_read += len(moved)
            kept = self._still_moving(chosen, change)
        change = self._beta - before
        moved = np.flatnonzero(change)
        _smo.descend(gram, self._event[moved], change[moved], self._gradient, active, len(before))
        self.entries_read += rows_read * active + len(moved) * (len(before) - active)
        return rows_read, top + bottom < goal

    def _working_set(self, rise: np.ndarray, fall: np.ndarray, kept: np.ndarray) -> np.ndarray:
        if len(rise) <= self._size:
            return np.arange(len(rise))
        count = (self._size - len(kept)) // 2
        worst = [np.argpartition(score, -count)[-count:] for score in (rise, fall)]
        return np.unique(np.concatenate([*worst, kept]))

    def _still_moving(self, chosen: np.ndarray, change: np.ndarray) -> np.ndarray:
        """The free variables that moved most. Keeping them for a round stops a tenfold zigzag."""
        beta = self._beta[chosen]
        free = (beta > self._bounds[0, chosen]) & (beta < self._bounds[1, chosen])
        return chosen[free][np.argsort(-np.abs(change[free]), kind="stable")[: self._size // 2]]

    def _gather_columns(self, wanted: np.ndarray) -> int:
        """Swap the wanted variables to the front, and count them."""
        count = int(wanted.sum())
        out, into = np.flatnonzero(~wanted[:count]), count + np.flatnonzero(wanted[count:])
        if not self._owned:
            self._gram, self._owned = self._gram.copy(), True
        _smo.swap_columns(self._gram, out, into)
        columns: list[np.ndarray] = [self._event, self._diagonal, self._beta, self._gradient]
        for values in columns + list(self._bounds):
            values[out], values[into] = values[into], values[out]
        return count
