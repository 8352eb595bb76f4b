"""The libraries that propose points, behind one interface. Points lie in the unit cube."""

import math
import warnings
from itertools import islice, product
from typing import Protocol

import numpy as np

from quarkring.errors import UserError

FIRST_STEP = 0.2  # of CMA-ES, as a share of each knob's range


class Optimiser(Protocol):
    def ask(self, count: int) -> np.ndarray:
        """[point, knob]."""

    def tell(self, scores: np.ndarray) -> None:
        """[point, objective] of the points last asked for."""


class CovarianceAdaptation:
    """CMA-ES from the library `cmaes`. Optuna's sampler of it cannot begin at a given point."""

    def __init__(self, start: np.ndarray, population: int, seed: int) -> None:
        from cmaes import CMA

        self._knobs = len(start)
        mean = np.resize(start, max(len(start), 2))  # it needs two dimensions
        bounds = np.tile([0.0, 1.0], (len(mean), 1))
        self._cma = CMA(mean, FIRST_STEP, bounds, seed=seed, population_size=population)

    def ask(self, count: int) -> np.ndarray:
        self._points = [self._cma.ask() for _ in range(count)]
        return np.array(self._points)[:, : self._knobs]

    def tell(self, scores: np.ndarray) -> None:
        if len(scores) == self._cma.population_size:  # the last generation may be cut short
            self._cma.tell(list(zip(self._points, -scores[:, 0], strict=True)))


class OptunaSampler:
    """Optuna's tree-structured Parzen estimator, or its genetic algorithm NSGA-II."""

    def __init__(
        self, method: str, start: np.ndarray, objectives: int, population: int, seed: int
    ) -> None:
        import optuna

        with warnings.catch_warnings(action="ignore"):  # that these options are experimental
            sampler = (
                optuna.samplers.TPESampler(seed=seed, multivariate=True, constant_liar=True)
                if method == "tpe"
                else optuna.samplers.NSGAIISampler(seed=seed, population_size=2 * population)
            )
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._study = optuna.create_study(sampler=sampler, directions=["maximize"] * objectives)
        optuna.logging.set_verbosity(verbosity)
        unit = optuna.distributions.FloatDistribution(0, 1)
        self._space = {str(knob): unit for knob in range(len(start))}
        self._study.enqueue_trial(dict(zip(self._space, start.tolist(), strict=True)))

    def ask(self, count: int) -> np.ndarray:
        self._trials = [self._study.ask(dict(self._space)) for _ in range(count)]
        return np.array([[trial.params[name] for name in self._space] for trial in self._trials])

    def tell(self, scores: np.ndarray) -> None:
        for trial, own in zip(self._trials, scores.tolist(), strict=True):
            self._study.tell(trial, own)


class Scan:
    """An even grid over one or two knobs, bounds included."""

    def __init__(self, knobs: int, evaluations: int) -> None:
        if knobs > 2:
            raise UserError(
                f"A scan takes one or two knobs, and aperture.knobs gives {knobs}. Name fewer, or "
                "make one knob of a pattern with {factor: [0.5, 1.5], together: true}."
            )
        side = max(2, evaluations if knobs == 1 else math.isqrt(evaluations))
        self.size, self._points = side**knobs, product(np.linspace(0, 1, side), repeat=knobs)

    def ask(self, count: int) -> np.ndarray:
        return np.array(list(islice(self._points, count)))

    def tell(self, scores: np.ndarray) -> None:
        """The points of a scan do not depend on the scores."""
