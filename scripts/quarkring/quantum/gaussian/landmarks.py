"""Overlaps of coherent states with landmarks: displaced states, squeezed mode by mode.

With ħ = 2, a point x is the coherent state with ⟨qⱼ⟩ = xⱼ/uⱼ. A landmark has ⟨qⱼ⟩ = cⱼ/uⱼ, and
variances e^(2rⱼ) in q and e^(−2rⱼ) in p. Their overlap is

    |⟨x|landmark⟩|² = exp(−Σⱼ gⱼ²(xⱼ − cⱼ)²) / Πⱼ cosh rⱼ,      1/gⱼ² = 2uⱼ²(1 + e^(2rⱼ)).

The denominator does not depend on x, so each overlap is given as a share of its value at x = c.
The unit u of a mode is that in which its sharpest landmark is not squeezed.
"""

from dataclasses import dataclass

import numpy as np

from quarkring.fast.simd import LANES
from quarkring.fast.threads import aligned, slices
from quarkring.quantum.gaussian import reference as gaussian_reference
from quarkring.quantum.gaussian._landmarks import exponents

# These are product states, so thewalrus takes a few modes at a time: Π cosh r of all can overflow.
REFERENCE_MODES = 12


@dataclass(frozen=True)
class Landmarks:
    """c and ln g, in float32, as [mode, landmark]. One column of ln g makes all coherent."""

    centre: np.ndarray
    sharpness: np.ndarray

    @property
    def unit(self) -> np.ndarray:
        return np.exp(-self.sharpness.max(axis=1).astype(float)) / 2

    @property
    def squeezing(self) -> np.ndarray:
        """r, as [mode, landmark]."""
        variance = np.exp(-2 * self.sharpness.astype(float)) / (2 * self.unit[:, None] ** 2) - 1
        return np.broadcast_to(np.log(variance) / 2, self.centre.shape)

    def overlaps(self, points: np.ndarray, engine: str = "fast") -> np.ndarray:
        """[point, landmark], for points [point, mode]."""
        if engine == "reference":
            groups = slices(len(self.centre), REFERENCE_MODES)
            factors = [
                Landmarks(self.centre[group], self.sharpness[group])._reference(points[:, group])
                for group in groups
            ]
            return np.prod(factors, axis=0).astype(np.float32)
        modes, count = self.centre.shape
        if points.shape[1:] != (modes,):
            raise ValueError(f"The landmarks have {modes} modes, and the points {points.shape}.")
        gain, shift = aligned((2, modes, count + -count % LANES))
        gain[:, :count] = np.exp(self.sharpness)
        shift[:, :count] = gain[:, :count] * self.centre
        out = np.empty((len(points), gain.shape[1]), np.float32)
        exponents(np.ascontiguousarray(points, np.float32), gain, shift, out)
        return np.exp(out, out=out)[:, :count]

    def gradient(
        self, points: np.ndarray, by_log_overlaps: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """∂loss/∂centre and ∂loss/∂sharpness, from ∂loss/∂ln K [point, landmark]."""
        powers = np.concatenate([points, points * points, np.ones_like(points[:, :1])], axis=1)
        moments = powers.T @ by_log_overlaps
        first, second, total = np.split(moments, [len(self.centre), -1])
        twice, offset = 2 * np.exp(2 * self.sharpness), first - self.centre * total
        sharpness = twice * (self.centre * (first + offset) - second)
        if self.sharpness.shape != sharpness.shape:
            sharpness = sharpness.sum(axis=1, keepdims=True)
        return twice * offset, sharpness

    def point_gradient(self, points: np.ndarray, by_log_overlaps: np.ndarray) -> np.ndarray:
        """∂loss/∂points, from the same."""
        twice = np.broadcast_to(2 * np.exp(2 * self.sharpness), self.centre.shape)
        sums = by_log_overlaps @ np.concatenate([twice * self.centre, twice]).T
        return sums[:, : len(twice)] - points * sums[:, len(twice) :]

    def _reference(self, points: np.ndarray) -> np.ndarray:
        unit, unsqueezed = self.unit, np.zeros(len(self.centre))
        inputs = np.array([_state(point / unit, unsqueezed) for point in points])
        overlaps = np.empty((len(points), self.centre.shape[1]))
        for k, (mean, r) in enumerate(zip(self.centre.T / unit, self.squeezing.T, strict=True)):
            landmark, nearest = _state(mean, r)[None], _state(mean, unsqueezed)[None]
            peak = gaussian_reference.overlaps(nearest, landmark)
            overlaps[:, k : k + 1] = gaussian_reference.overlaps(inputs, landmark) / peak
        return overlaps


def _state(position: np.ndarray, squeezing: np.ndarray) -> np.ndarray:
    """The vacuum, squeezed in p and then displaced in q, as its means above its covariance."""
    from thewalrus import symplectic

    gate = symplectic.squeezing(-squeezing)
    return np.vstack([np.concatenate([position, np.zeros_like(position)]), gate @ gate.T])
