"""A kernel on events as sets of charged tracks, over any kernel on single tracks."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from quarkring.errors import UserError, check_count
from quarkring.fast.threads import parallel_map, slices
from quarkring.quantum.kernel import Kernel, as_rows
from quarkring.quantum.limits import LANDMARKS, MAX_LANDMARKS, MEDIAN_K
from quarkring.quantum.relevance import learn_scales, sample_tracks
from quarkring.quantum.sampler_jobs import default_shots
from quarkring.quantum.scale import SAMPLE, chosen_scale, like_coherent

SLOTS = 10  # as the Belle II layouts have
RIDGE = 1e-4  # added to the landmarks' eigenvalues, whose smallest would magnify rounding errors
EVENTS_AT_A_TIME = 128


@dataclass(frozen=True)
class _Sets:
    """The states of all the tracks. `charges` [event, track] sums over those of each event."""

    states: Any
    charges: csr_array

    def __len__(self) -> int:
        return int(self.charges.shape[0])

    def __getitem__(self, events: slice) -> _Sets:
        first, last, _ = events.indices(len(self))
        tracks = slice(self.charges.indptr[first], self.charges.indptr[last])
        return _Sets(self.states[tracks], self.charges[first:last, tracks])

    @property
    def nbytes(self) -> int:
        return int(self.states.nbytes)


@dataclass(eq=False)
class SetKernel(Kernel):
    """K(E, E′) = Tr ρρ′ = Σ q q′ k(t, t′), where ρ = Σ q |t⟩⟨t| over an event's tracks.

    A row has `slots` slots. Each is a track's charge q, or 0 if the slot is empty, followed by its
    features; `TrackSets` makes such rows. `kernel` is k. Its `scale` may be "auto" or "trained".

    landmarks: ρ is projected on the states of these tracks, so that an event costs one overlap for
        each of its tracks and each landmark (Nyström's method). A number chooses that many
        training tracks, and None computes every pair of tracks exactly.
    train_landmarks: with a "trained" scale, move the landmarks in that training too.
    signed: False counts every track as +1. A signed kernel changes sign under charge conjugation,
        and a classifier on it has no intercept, so that its vote does too.
    """

    kernel: Kernel
    landmarks: Any = LANDMARKS
    train_landmarks: bool = True
    signed: bool = True
    slots: int = SLOTS
    random_state: Any = 0

    shots = None  # those of `kernel` measure the overlaps of tracks
    has_unit_diagonal = False

    @property
    def engine(self) -> str:  # type: ignore[override]
        return self.kernel.engine

    @property
    def dtype(self) -> Any:
        return self.kernel.dtype

    @property
    def library(self) -> str:
        return str(self.kernel.library)  # type: ignore[attr-defined]

    @property
    def sampler(self) -> Any:
        return getattr(self.kernel, "sampler", None)

    @property
    def device_record(self) -> dict[str, str]:
        return self.kernel.device_record

    @property
    def is_odd(self) -> bool:  # type: ignore[override]
        return self.signed

    @property
    def is_linear(self) -> bool:  # type: ignore[override]
        return self.landmarks is not None

    @property
    def exact(self) -> bool:
        """Dot products of measured vectors need no repair."""
        return self.is_linear or self.kernel.exact

    @property
    def tile(self) -> int:
        return 1024 if self.is_linear else self.kernel.tile // 4

    @property
    def rounding(self) -> float:
        return self.kernel.rounding * (RIDGE**-0.5 if self.is_linear else self.slots)

    def fitted(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        median: float = MEDIAN_K,
        shuffle: bool = True,
    ) -> Self:
        """A copy with the scale of its `kernel`, and its `landmarks`, chosen from these rows.

        Tracks are drawn at random, whatever `shuffle` says.
        """
        charges, tracks = self.split(as_rows(X))
        random, twin = np.random.default_rng(self.random_state), self.__sklearn_clone__()
        counted, scale = np.ndim(self.landmarks) == 0 and self.is_linear, self.kernel.scale
        if counted:
            check_count("landmarks", self.landmarks, most=MAX_LANDMARKS)
            twin.landmarks = sample_tracks(charges, tracks, self.landmarks, random)
        sample = sample_tracks(charges, tracks, SAMPLE, random)
        if not isinstance(scale, str) or scale != "trained":
            twin.kernel = self.kernel.fitted(sample, median=median, shuffle=False)
            return twin
        learning = charges, tracks, y, sample_weight, self.signed
        seed, ideal = int(random.integers(2**31)), self.kernel.ideal()
        if counted and self.train_landmarks:
            relevance, twin.landmarks = learn_scales(*learning, self.landmarks, seed)
            twin.kernel.scale = like_coherent(ideal, sample, relevance)
        else:
            relevance, _ = learn_scales(*learning, seed=seed)
            twin.kernel.scale = chosen_scale(ideal, sample, relevance, median)
        return twin

    def ideal(self) -> Self:
        return replace(self, kernel=self.kernel.ideal())

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "kernel" and (not isinstance(value, Kernel) or isinstance(value, SetKernel)):
            raise UserError("A SetKernel takes one of our kernels, such as GaussianKernel().")
        super().__setattr__(name, value)

    def _remembered(self, features: int) -> dict[Any, Any]:
        self._forget_unless_from(self.kernel._remembered(self._track_features(features)))
        return super()._remembered(features)

    def _track_features(self, width: int) -> int:
        check_count("slots", self.slots)
        if width % self.slots or width == self.slots:
            raise UserError(
                f"A row of {width} numbers is not {self.slots} slots, each of a charge and "
                "some features. Make the rows with TrackSets, or set slots."
            )
        return width // self.slots - 1

    def split(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The charges [event, slot], and the features [event, slot, feature]."""
        table = rows.reshape(len(rows), self.slots, 1 + self._track_features(rows.shape[1]))
        return table[:, :, 0] if self.signed else np.abs(table[:, :, 0]), table[:, :, 1:]

    def _sets(self, rows: np.ndarray, double: bool) -> _Sets:
        charges, tracks = self.split(rows)
        kept = charges != 0
        kept[:, 0] |= ~kept.any(axis=1)  # so that no slice of events is without a state
        starts = np.append(0, np.cumsum(kept.sum(axis=1)))
        sums = csr_array((charges[kept], np.arange(starts[-1]), starts), (len(rows), starts[-1]))
        return _Sets(self.kernel.embed(tracks[kept], double), sums)

    def _embed_in_double(self, rows: np.ndarray) -> Any:
        return self._embed(rows, double=True)

    def _embed(self, rows: np.ndarray, double: bool = False) -> Any:
        if not self.is_linear:
            return self._sets(rows, double)
        landmarks, whitening = self._basis(self._track_features(rows.shape[1]), double)

        def project(events: slice) -> np.ndarray:
            sets = self._sets(rows[events], double)
            sums = sets.charges @ self.kernel.overlaps(sets.states, landmarks, double)
            return np.asarray(sums.astype(whitening.dtype, copy=False) @ whitening)

        return np.concatenate(parallel_map(project, slices(len(rows), EVENTS_AT_A_TIME), "events"))

    @property
    def whitening(self) -> np.ndarray:
        """From an event's summed overlaps with the landmarks to its state."""
        return self._basis(np.shape(self.landmarks)[1], double=True)[1]

    def _basis(self, features: int, double: bool) -> tuple[Any, np.ndarray]:
        """The landmarks' states, and the inverse root of their exact Gram matrix."""
        if np.ndim(self.landmarks) == 0:
            raise UserError(
                "The landmarks are chosen from training rows. Use the kernel in KernelSVC or "
                "BoostedEnsemble, take kernel.fitted(X, y), or set landmarks to None."
            )
        known, points = self._remembered(self.slots * (1 + features)), as_rows(self.landmarks)
        if points.shape[1] != features:
            raise UserError(
                f"The landmarks have {points.shape[1]} features, but a track has {features}."
            )
        if "whitening" not in known:
            ideal = self.kernel.ideal().set_params(scale=self.kernel.scale)
            states = ideal.embed(points, double=True)
            values, vectors = np.linalg.eigh(ideal.overlaps(states, states, True))
            # Directions with a smaller eigenvalue than this would carry mostly shot noise.
            sampler = self.sampler
            shots = self.kernel.shots or (None if sampler is None else default_shots(sampler))
            noise = np.sqrt(len(points) / shots) if shots else 0
            # The symmetric root does not depend on which eigenvectors LAPACK happens to choose.
            known["whitening"] = vectors / np.sqrt(np.abs(values) + RIDGE + noise) @ vectors.T
        kind = np.float64 if double else self.matrix_type
        return self.kernel.embed(points, double), known["whitening"].astype(kind)

    def _overlaps(self, left: Any, right: Any, double: bool) -> np.ndarray:
        if self.is_linear:
            return np.matmul(left, right.T, dtype=float if double else None)
        # Sliced again, so that a sampler does not take them for one triangle of a Gram matrix.
        pairs = self.kernel.overlaps(left.states, right.states[:], double)
        return np.ascontiguousarray((right.charges @ (left.charges @ pairs).T).T, pairs.dtype)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        inner = self.kernel.get_params() if deep else {}
        return super().get_params() | {f"kernel__{key}": value for key, value in inner.items()}

    def set_params(self, **parameters: Any) -> Self:
        inner = {k.removeprefix("kernel__"): v for k, v in parameters.items() if "__" in k}
        super().set_params(**{key: value for key, value in parameters.items() if "__" not in key})
        self.kernel = self.kernel.set_params(**inner)
        return self

    def __sklearn_clone__(self) -> Self:
        return replace(self, kernel=self.kernel.__sklearn_clone__())
