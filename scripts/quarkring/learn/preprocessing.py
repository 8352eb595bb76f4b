"""The scaling and principal components between a dataset's features and a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from quarkring.errors import UserError
from quarkring.learn.archive import Arrays, Subarchive, prefixed
from quarkring.learn.track_names import track_variables

FIT_ROWS = 20_000
CLIP = 4.0  # a rarely filled track slot would otherwise reach 170 σ
# A particle on its way out reaches 100 times the others' slope, and would squeeze them all to 0.
ANGLE_QUANTILE = 0.95


@dataclass(frozen=True)
class Preprocessing:
    """clip((x − mean) / spread, ±limit) @ components × scale, with NaN taken as `fill`."""

    mean: np.ndarray
    spread: np.ndarray
    limit: np.ndarray
    components: np.ndarray  # empty without PCA
    scale: np.ndarray
    fill: np.ndarray = field(default_factory=lambda: np.zeros((), np.float32))

    @classmethod
    def standard(
        cls, features: np.ndarray, pca: int | None = None, names: Sequence[str] = ()
    ) -> Self:
        """`names` are the dataset's, which say whether the features are those of tracks."""
        fill = _fill(features, names)
        filled = _filled(features, fill)
        mean = filled.mean(axis=0, dtype=float)
        spread = np.where(np.ptp(filled, axis=0) > 0, filled.std(axis=0, dtype=float), 1)
        projection = cls(mean, spread, np.array(CLIP), np.empty(0), np.array(1.0), fill)
        if pca is None:
            return projection
        if pca > len(mean):
            raise UserError(f"pca is {pca}, but the data has only {len(mean)} features.")
        covariance = np.atleast_2d(np.cov(projection(features), rowvar=False))
        axes = np.linalg.eigh(covariance)[1][:, ::-1][:, :pca]
        signs = np.sign(axes[np.abs(axes).argmax(axis=0), range(pca)])
        return replace(projection, components=axes * signs)

    @classmethod
    def angles(
        cls, features: np.ndarray, pca: int | None = None, names: Sequence[str] = ()
    ) -> Self:
        """Each feature, or principal component, clipped and scaled to at most π/2."""
        if pca is None:
            zero, one = np.zeros(features.shape[1]), np.ones(features.shape[1])
            fill = _fill(features, names)
            sizes = np.abs(_filled(features, fill))
            limit = np.quantile(sizes, ANGLE_QUANTILE, axis=0).astype(float)
            limit[limit == 0] = np.inf  # a feature that is rarely filled
            projection = cls(zero, one, limit, np.empty(0), np.array(1.0), fill)
        else:
            projection = cls.standard(features, pca, names)
        largest = np.abs(projection(features)).max(axis=0).astype(float)
        return replace(projection, scale=np.pi / 2 / np.where(largest > 0, largest, 1))

    @property
    def width(self) -> int:
        return self.components.shape[1] if self.components.size else len(self.mean)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        projected = np.empty((len(features), self.width), np.float32)
        for start in range(0, len(features), 1024):  # float64 for the sums, in cache-sized parts
            projected[start : start + 1024] = self.traced(np, features[start : start + 1024])
        return projected

    def traced(self, xp: Any, features: Any) -> Any:
        """The same along the last axis, with the array library `xp`."""
        filled = xp.astype(
            xp.where(xp.isnan(features), xp.asarray(self.fill), features), xp.float64
        )
        part = (filled - xp.asarray(self.mean)) / xp.asarray(self.spread)
        part = xp.minimum(xp.maximum(part, xp.asarray(-self.limit)), xp.asarray(self.limit))
        if self.components.size:
            part = part @ xp.asarray(self.components)
        return xp.astype(part * xp.asarray(self.scale, dtype=xp.float64), xp.float32)

    def state(self) -> dict[str, np.ndarray]:
        return prefixed("projection", vars(self))

    @classmethod
    def from_state(cls, state: Arrays) -> Self:
        return cls(**Subarchive(state, "projection"))


def _fill(features: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """An absent track is 0, as in the paper. In a plain table, 0 may be far from any value."""
    if not names or track_variables(names):
        return np.zeros((), np.float32)
    known = np.maximum((~np.isnan(features)).sum(axis=0), 1)
    return np.asarray(np.nansum(features, axis=0, dtype=float) / known, np.float32)


def _filled(features: np.ndarray, fill: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(features), fill, features)
