"""The distribution of Δt, and the cosine of the mixing, convolved with a resolution."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import erfcx, ndtr

from quarkring.errors import UserError
from quarkring.tagging.control.spec import FitSpec, Gaussian

KINDS = ("fraction", "width", "bias")
BOUNDS = {"fraction": (1e-4, 1 - 1e-4), "width": (0.05, 100.0), "bias": (-10.0, 10.0)}
STEP = 1e-5  # of a parameter, for its derivatives
SMALLEST_ERROR = 1e-6  # ps


def _decay(x: np.ndarray, sigma: np.ndarray, rate: complex) -> np.ndarray:
    """∫ exp(−rate·t) N(x − t; σ) dt over t > 0, in a form that never overflows."""
    z = (sigma * rate - x / sigma) / np.sqrt(2)
    late = z.real < 0
    tail = np.exp(-0.5 * (x / sigma) ** 2) * erfcx(np.where(late, -z, z)) / 2
    plain = np.exp(np.where(late, (sigma * rate) ** 2 / 2 - rate * x, 0))
    return np.asarray(np.where(late, plain - tail, tail))


@dataclass(frozen=True)
class TimeModel:
    """`values` are those of the resolution's free parameters, in the order of `names`."""

    spec: FitSpec
    delta_t: np.ndarray
    error: np.ndarray
    values: np.ndarray

    @classmethod
    def fit(cls, spec: FitSpec, delta_t: np.ndarray, error: np.ndarray, weight: np.ndarray) -> Self:
        """The free parameters are those that best describe Δt alone, whatever the flavours."""
        free = _free(spec.gaussians)
        start = np.array([getattr(spec.gaussians[number], kind) for number, kind in free], float)
        model = cls(spec, delta_t, np.maximum(error, SMALLEST_ERROR), start)
        if not free:
            return model
        share, bounds = weight / weight.sum(), np.array([BOUNDS[kind] for _, kind in free])
        found = minimize(
            lambda values: -share @ model.log_density(values),
            start.clip(*bounds.T),
            method="SLSQP",
            bounds=bounds,
            options={"ftol": 1e-11, "maxiter": 200},
        )
        stuck = np.isclose(found.x[:, None], bounds, rtol=0, atol=1e-4).any(axis=1)
        if stuck.any() or not found.success:
            which = f": {model.names[stuck.argmax()]} ran to its limit" if stuck.any() else ""
            raise UserError(
                f"The events do not determine the resolution of Δt{which}. Free fewer of its "
                "parameters, or start them nearer to their values."
            )
        return cls(spec, delta_t, model.error, found.x)

    @property
    def names(self) -> list[str]:
        return [f"resolution_{kind}_{number + 1}" for number, kind in _free(self.spec.gaussians)]

    def cosine(self, values: np.ndarray) -> np.ndarray:
        """For each event, the mean of cos(Δm Δt) over its true Δt."""
        mixing = self._convolved(values, 1 / self.spec.tau - 1j * self.spec.delta_m)
        return np.asarray(mixing / np.maximum(self._convolved(values, 1 / self.spec.tau), 1e-300))

    def log_density(self, values: np.ndarray) -> np.ndarray:
        """Up to a constant, and within the range that the sample covers, since it may be cut."""
        rate, covered = 1 / self.spec.tau, np.zeros(len(self.delta_t))
        for fraction, bias, sigma in self._parts(values):
            for sign, end in ((1, self.delta_t.max()), (-1, self.delta_t.min())):
                x = end - bias
                tails = _decay(-x, sigma, rate) - _decay(x, sigma, rate)
                covered += sign * fraction * (ndtr(x / sigma) + tails / 2)
        return np.asarray(np.log(np.maximum(self._convolved(values, rate) / covered, 1e-300)))

    def derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """[event, free parameter] of the log density, and of the cosine."""
        steps = STEP * np.eye(len(self.values))
        first, second = (
            np.reshape(
                [f(self.values + s) - f(self.values - s) for s in steps], (-1, len(self.error))
            )
            for f in (self.log_density, self.cosine)
        )
        return first.T / (2 * STEP), second.T / (2 * STEP)

    def _convolved(self, values: np.ndarray, rate: complex) -> np.ndarray:
        total = np.zeros(len(self.delta_t))
        for fraction, bias, sigma in self._parts(values):
            x = self.delta_t - bias
            total += fraction * (_decay(x, sigma, rate) + _decay(-x, sigma, rate)).real
        return total

    def _parts(self, values: np.ndarray) -> list[tuple[float, np.ndarray, np.ndarray]]:
        """The fraction, bias and width of each Gaussian, in ps."""
        parts = [part.model_dump() for part in self.spec.gaussians]
        for (number, kind), value in zip(_free(self.spec.gaussians), values, strict=True):
            parts[number][kind] = value
        rest = max(1 - sum(part["fraction"] or 0 for part in parts), 0)
        units = [self.error if part["per_event"] else np.ones(1) for part in parts]
        return [
            (part["fraction"] or rest, part["bias"] * unit, part["width"] * unit)
            for part, unit in zip(parts, units, strict=True)
        ]


def _free(parts: Sequence[Gaussian]) -> list[tuple[int, str]]:
    return [(k, kind) for k, part in enumerate(parts) for kind in KINDS if kind in part.free]
