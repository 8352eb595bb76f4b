"""What every fidelity kernel K(x, y) = |⟨ψ(x)|ψ(y)⟩|² does with its states."""

import copy
import dataclasses
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from quarkring.errors import UserError, check_choice
from quarkring.fast.threads import parallel_map, slices
from quarkring.memory import check_fits
from quarkring.quantum._tiles import mirror
from quarkring.quantum.limits import MAX_MEASURED_ROWS, MEDIAN_K
from quarkring.quantum.relevance import learn_scales
from quarkring.quantum.sampler_jobs import keeping_finished_jobs
from quarkring.quantum.scale import SAMPLE, chosen_scale
from quarkring.quantum.shots import check_shots, draw_seed, row_seeds, sample

ENGINES = ("fast", "reference")
SCALES = ("auto", "trained")
FLOAT32, FLOAT64 = ("float32", np.float32), ("float64", np.float64, float)
REMEMBERED_BYTES = 256 << 20  # of the states of single rows


def as_rows(X: ArrayLike) -> np.ndarray:
    rows = np.asarray(X)
    if rows.ndim != 2 or not rows.shape[1]:
        raise UserError(f"Expected a row of features for each event, not shape {rows.shape}.")
    if np.iscomplexobj(rows):
        raise UserError("The features are complex; give their real and imaginary parts separately.")
    rows = np.ascontiguousarray(rows, np.float32 if rows.dtype == np.float32 else np.float64)
    if not np.isfinite(rows).all():
        raise UserError("The features contain NaN or infinity; fill those in first.")
    return rows


def per_feature(name: str, value: Any, features: int) -> np.ndarray:
    """One number for each feature, from one for all or from one for each."""
    try:
        numbers = np.asarray(value)
    except ValueError:  # lists of unequal lengths
        numbers = np.array(None)
    if numbers.dtype.kind not in "fiu" or not np.isfinite(numbers).all():
        raise UserError(f"{name} is {value!r}; it must be a number, or one for each feature.")
    if numbers.shape not in ((), (features,)):
        raise UserError(f"{name} has {numbers.size} numbers, and there are {features} features.")
    return np.full(features, numbers, float)


def nearest_semidefinite(gram: np.ndarray) -> np.ndarray:
    """The matrix with its negative eigenvalues set to 0, which raises its diagonal a little."""
    values, vectors = np.linalg.eigh(gram)
    excess = vectors[:, values < 0] * np.sqrt(-values[values < 0])
    return gram + excess @ excess.T


@dataclasses.dataclass(frozen=True)
class _Seeded:
    """States, each with the seed of its shots."""

    states: Any
    seeds: np.ndarray

    def __len__(self) -> int:
        return len(self.seeds)

    def __getitem__(self, rows: slice) -> _Seeded:
        return _Seeded(self.states[rows], self.seeds[rows])

    @property
    def nbytes(self) -> int:
        return self.states.nbytes


class Kernel(ABC):
    """A subclass is a dataclass that says how rows become states, and how states overlap.

    It has `eq=False`, since scikit-learn needs a kernel that can be hashed.
    """

    engine: str
    shots: int | None
    random_state: Any
    scale: Any = 1.0
    dtype: Any = "float32"

    is_odd = False  # whether K changes sign under charge conjugation
    is_linear = False  # whether its states are real vectors, and K is their dot product

    @abstractmethod
    def _embed(self, rows: np.ndarray) -> Any: ...

    @abstractmethod
    def _overlaps(self, left: Any, right: Any, double: bool) -> np.ndarray: ...

    @property
    def tile(self) -> int:
        """The side of the blocks in which matrices are computed."""
        return 512

    @property
    def exact(self) -> bool:
        """Whether K is the overlap itself, and not a measurement of it."""
        return self.shots is None

    @property
    def has_unit_diagonal(self) -> bool:
        """Noise keeps a state from returning to itself, so a noisy diagonal is measured."""
        return self.exact

    @property
    def wants_float64(self) -> bool:
        if self.dtype not in (*FLOAT32, *FLOAT64):
            raise UserError(f'dtype is {self.dtype!r}; it must be "float32" or "float64".')
        return self.dtype in FLOAT64

    @property
    def matrix_type(self) -> type:
        single = not self.wants_float64 and self.exact and self.engine == "fast"
        return np.float32 if single else np.float64

    @property
    def device_record(self) -> dict[str, str]:
        return {}

    @property
    def _simulated_shots(self) -> int | None:
        return self.shots

    @property
    def rounding(self) -> float:
        """A bound on the rounding error of K @ c, for each unit of ‖c‖, without `double`."""
        return 2e-6 if self.matrix_type is np.float32 else 0

    def _embed_in_double(self, rows: np.ndarray) -> Any:
        """For a kernel whose `_embed` chooses a precision for all the rows together."""
        return self._embed(rows)

    def _scaled(self, rows: np.ndarray) -> np.ndarray:
        if isinstance(self.scale, str):
            check_choice("scale", self.scale, SCALES)
            raise UserError(
                f"scale is {self.scale!r}, which is chosen from training rows. Use the kernel in "
                "KernelSVC or BoostedEnsemble, or take kernel.fitted(X, y)."
            )
        if isinstance(self.scale, int | float) and self.scale == 1:
            return rows
        return rows * per_feature("scale", self.scale, rows.shape[1])

    def fitted(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        median: float = MEDIAN_K,
        shuffle: bool = True,
    ) -> Self:
        """A copy whose `scale`, if it is "auto" or "trained", is chosen from these training rows.

        "auto" is the one scale at which the median K between rows equals `median`. "trained" is a
        scale for each feature, learnt from the classes in `y`, with the same median.
        Rows that are in a random order already need no `shuffle`.
        """
        twin = self.__sklearn_clone__()
        if isinstance(self.scale, str):
            check_choice("scale", self.scale, SCALES)
            rows, relevance = as_rows(X), None
            if self.scale == "trained":
                alone = np.ones((len(rows), 1), np.float32)
                relevance, _ = learn_scales(alone, rows[:, None], y, sample_weight, odd=False)
            if shuffle:  # neighbours in a sorted table are more alike than other pairs
                rows = rows[np.random.default_rng(0).permutation(len(rows))[:SAMPLE]]
            twin.scale = chosen_scale(self.ideal(), rows, relevance, median)
        return twin

    def ideal(self) -> Self:
        """The same circuit with exact overlaps and no scale."""
        changes = {"shots": None, "noise": None, "sampler": None, "scale": 1.0}
        own = {key: value for key, value in changes.items() if key in self.get_params()}
        return self.__sklearn_clone__().set_params(**own)

    def embed(self, rows: np.ndarray, double: bool = False) -> Any:
        """The states of some checked rows, in a form that has `len`, `nbytes` and slices.

        With `double`, or with shots, no state depends on the other rows.
        """
        check_shots(self.shots)
        rows = self._scaled(rows)
        if self._simulated_shots is None:
            precise = double or self.wants_float64
            return self._embed_in_double(rows) if precise else self._embed(rows)
        return _Seeded(self._embed_in_double(rows), row_seeds(rows, draw_seed(self.random_state)))

    def overlaps(self, left: Any, right: Any, double: bool = False) -> np.ndarray:
        """K between two slices of what `embed` gave, as a new matrix; in float64 if `double`."""
        if self._simulated_shots is None:
            return self._overlaps(left, right, double or self.wants_float64)
        # In float32, a count could change with the rounding that the other rows bring about.
        chances = self._overlaps(left.states, right.states, True)
        return sample(chances, self._simulated_shots, left.seeds[:, None] + right.seeds)

    def __call__(self, X: ArrayLike, Y: ArrayLike | None = None) -> Any:
        """The matrix of K between the rows of X and those of Y, or of X itself.

        Two single rows give one number, which is how `KernelRidge`, `KernelPCA` and `Nystroem` ask.
        """
        if Y is not None and np.ndim(X) == np.ndim(Y) == 1:
            return self._pair(np.asarray(X), np.asarray(Y))
        return self._matrix(X, Y)

    def _pair(self, x: np.ndarray, y: np.ndarray) -> float:
        """Each row's state is remembered, since a matrix of pairs asks for it many times."""
        if len(x) != len(y):
            raise UserError(f"X has {len(x)} features and Y has {len(y)}.")
        known, states = self._remembered(len(x)), []
        for row in (x, y):
            if (state := known.get(key := (row.dtype.char, row.tobytes()))) is None:
                state = self.embed(as_rows(row[None]), double=True)
                if len(known) * (state.nbytes + row.nbytes + 500) > REMEMBERED_BYTES:
                    known.clear()
                known[key] = state
            states.append(state)
        if states[0] is states[1] and self.has_unit_diagonal:
            return 1.0
        return float(self.overlaps(states[0], states[1], double=True)[0, 0])

    def _remembered(self, features: int) -> dict[Any, Any]:
        """What was computed for such rows. It is a new dict once the kernel has changed."""
        known: dict[Any, Any] = vars(self).setdefault("_states", {})
        return known

    def _forget_unless_from(self, source: object) -> None:
        """For a part of the kernel that can change in place, and then gives another `source`."""
        if vars(self).get("_source") is not source:
            vars(self).update(_source=source, _states={})

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            vars(self).pop("_states", None)
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return self.get_params(deep=False)

    @keeping_finished_jobs()
    def _matrix(self, X: ArrayLike, Y: ArrayLike | None) -> np.ndarray:
        symmetric = Y is None or Y is X
        rows = as_rows(X)
        columns = rows if Y is None or symmetric else as_rows(Y)
        if rows.shape[1] != columns.shape[1]:
            raise UserError(f"X has {rows.shape[1]} features and Y has {columns.shape[1]}.")
        if hasattr(X, "columns") and list(getattr(Y, "columns", X.columns)) != list(X.columns):
            raise UserError("X and Y have different columns, or the same in another order.")
        copies = 5 if symmetric and not self.exact else 1  # which the repair holds at once
        entry = np.dtype(self.matrix_type).itemsize
        check_fits(copies * len(rows) * len(columns) * entry, "This kernel matrix")
        if symmetric and not self.exact and len(rows) > MAX_MEASURED_ROWS:
            raise UserError(
                f"A measured Gram matrix can be repaired up to {MAX_MEASURED_ROWS:,} rows, not "
                f"{len(rows):,}; use fewer rows, or an ensemble of more members."
            )
        matrix: np.ndarray = np.empty((len(rows), len(columns)), self.matrix_type)
        if not matrix.size:
            return matrix
        left = self.embed(rows)
        right = left if symmetric else self.embed(columns)

        def fill(block: tuple[slice, slice]) -> None:
            down, across = block
            own = left[down]
            others = own if symmetric and down == across else right[across]
            matrix[down, across] = tile = self.overlaps(own, others)
            if symmetric:
                mirror(tile, matrix, down.start, across.start)

        # Small matrices get small tiles, so that symmetry still saves nearly half the work.
        side = min(self.tile, max(32, len(rows) // 128 * 16)) if symmetric else self.tile
        blocks = [
            (down, across)
            for down in slices(len(rows), side)
            for across in slices(down.stop if symmetric else len(columns), side)
        ]
        parallel_map(fill, blocks, "kernel matrix")
        if symmetric and self.has_unit_diagonal:
            np.fill_diagonal(matrix, 1)
        return nearest_semidefinite(matrix) if symmetric and not self.exact else matrix

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}  # type: ignore[arg-type]

    def set_params(self, **parameters: Any) -> Self:
        for name, value in parameters.items():
            check_choice("The parameter's name", name, list(self.get_params()))
            setattr(self, name, value)
        return self

    def __sklearn_clone__(self) -> Self:
        """A copy that shares only a device or a sampler, since those may hold a connection."""
        parameters = self.get_params(deep=False)
        own = {k: copy.deepcopy(v) for k, v in parameters.items() if k not in ("noise", "sampler")}
        return type(self)(**parameters | own)
