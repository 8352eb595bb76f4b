"""The optimisers of the variational classifier, each held to a number of loss evaluations."""

import contextlib
from collections.abc import Callable

import nlopt
import numpy as np
from scipy.optimize import minimize

from quarkring.learn.vqc.readout import Loss
from quarkring.progress import progress

FIRST_STEP = 0.5
LAST_STEP = 1e-3


class _Spent(Exception):
    pass


class Minimiser:
    """Counts evaluations and remembers the best. `evaluate` gives a loss and perhaps a gradient."""

    def __init__(
        self,
        evaluate: Callable[[np.ndarray], tuple[Loss, np.ndarray | None]],
        budget: int,
        noisy: bool,
    ) -> None:
        self.evaluate, self.budget, self.noisy = evaluate, budget, noisy
        self.history: list[float] = []
        self.weights: np.ndarray
        self.loss: Loss

    def run(self, optimizer: str, start: np.ndarray) -> None:
        self._bar = progress(what="training", unit="evaluations", total=self.budget)
        with self._bar:
            {"cobyla": self._cobyla, "lbfgs": self._lbfgs}[optimizer](start)

    def _visit(self, weights: np.ndarray) -> tuple[float, np.ndarray | None]:
        if len(self.history) == self.budget:
            raise _Spent
        loss, gradient = self.evaluate(weights)
        if not self.history or loss.penalised < self.loss.penalised:
            self.weights, self.loss = weights.copy(), loss
        self.history.append(loss.cross_entropy)
        self._bar.update()
        return loss.penalised, gradient

    def _cobyla(self, start: np.ndarray) -> None:
        """Restarted from its best point until the evaluations are spent.

        Under shot noise its step soon shrinks until it sees only noise, so a noisy run gets one
        evaluation a weight to build its simplex and little more than one to use it.
        """
        longest = 2 * len(start) + 32 if self.noisy else self.budget
        while len(self.history) < self.budget:
            cobyla = nlopt.opt(nlopt.LN_COBYLA, len(start))
            cobyla.set_min_objective(lambda weights, _: self._visit(weights)[0])
            cobyla.set_initial_step(FIRST_STEP)
            cobyla.set_xtol_abs(LAST_STEP)
            cobyla.set_maxeval(min(longest, self.budget - len(self.history)))
            try:
                start = cobyla.optimize(start)
            except nlopt.RoundoffLimited:
                start = self.weights

    def _lbfgs(self, start: np.ndarray) -> None:
        options = {"maxiter": self.budget, "maxfun": self.budget, "maxcor": 50}
        with contextlib.suppress(_Spent):
            minimize(self._visit, start, jac=True, method="L-BFGS-B", options=options)
