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
from quarkring.quantum.limits import MAX_MEASURED_ROWS
from quarkring.quantum.shots import check_shots, draw_seed, row_seeds, sample

ENGINES = ("fast", "reference")


def as_rows(X: ArrayLike) -> np.ndarray:
    rows = np.asarray(X)
    if rows.ndim != 2 or not rows.shape[1]:
        raise UserError(f"Expected a row of features for each event, not shape {rows.shape}.")
    if np.iscomplexobj(rows):
        raise UserError("The features are complex; give their real and imaginary parts apart.")
    rows = np.ascontiguousarray(rows, np.float32 if rows.dtype == np.float32 else np.float64)
    if not np.isfinite(rows).all():
        raise UserError("The features contain NaN or infinity; fill those in first.")
    return rows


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

    def __getitem__(self, rows: slice) -> "_Seeded":
        return _Seeded(self.states[rows], self.seeds[rows])

    @property
    def nbytes(self) -> int:
        return self.states.nbytes


class Kernel(ABC):
    """A subclass is a dataclass that says how rows become states, and how states overlap."""

    engine: str
    shots: int | None
    random_state: Any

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
    def dtype(self) -> type:
        return np.float32 if self.exact and self.engine == "fast" else np.float64

    @property
    def device_record(self) -> dict[str, str]:
        return {}

    @property
    def _simulated_shots(self) -> int | None:
        return self.shots

    @property
    def rounding(self) -> float:
        """A bound on the rounding error of K @ c, for each unit of ‖c‖, without `double`."""
        return 2e-6 if self.dtype is np.float32 else 0

    def _embed_in_double(self, rows: np.ndarray) -> Any:
        """For a kernel whose `_embed` chooses a precision for all the rows together."""
        return self._embed(rows)

    def embed(self, rows: np.ndarray, double: bool = False) -> Any:
        """The states of some checked rows, in a form that has `len`, `nbytes` and slices.

        With `double`, or with shots, no state depends on the other rows.
        """
        check_shots(self.shots)
        if self._simulated_shots is None:
            return self._embed_in_double(rows) if double else self._embed(rows)
        return _Seeded(self._embed_in_double(rows), row_seeds(rows, draw_seed(self.random_state)))

    def overlaps(self, left: Any, right: Any, double: bool = False) -> np.ndarray:
        """K between two slices of what `embed` gave, as a new matrix; in float64 if `double`."""
        if self._simulated_shots is None:
            return self._overlaps(left, right, double)
        # In float32, a count could change with the rounding that the other rows bring about.
        chances = self._overlaps(left.states, right.states, True)
        return sample(chances, self._simulated_shots, left.seeds[:, None] + right.seeds)

    def __call__(self, X: ArrayLike, Y: ArrayLike | None = None) -> np.ndarray:
        """The matrix of K between the rows of X and those of Y, or of X itself."""
        symmetric = Y is None or Y is X
        rows = as_rows(X)
        columns = rows if Y is None or symmetric else as_rows(Y)
        if rows.shape[1] != columns.shape[1]:
            raise UserError(f"X has {rows.shape[1]} features and Y has {columns.shape[1]}.")
        if hasattr(X, "columns") and list(getattr(Y, "columns", X.columns)) != list(X.columns):
            raise UserError("X and Y have different columns, or the same in another order.")
        copies = 5 if symmetric and not self.exact else 1  # which the repair holds at once
        check_fits(
            copies * len(rows) * len(columns) * np.dtype(self.dtype).itemsize, "This kernel matrix"
        )
        if symmetric and not self.exact and len(rows) > MAX_MEASURED_ROWS:
            raise UserError(
                f"A measured Gram matrix can be repaired up to {MAX_MEASURED_ROWS:,} rows, not "
                f"{len(rows):,}; use fewer rows, or an ensemble of more members."
            )
        matrix: np.ndarray = np.empty((len(rows), len(columns)), self.dtype)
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
        parameters = self.get_params()
        own = {k: copy.deepcopy(v) for k, v in parameters.items() if k not in ("noise", "sampler")}
        return type(self)(**parameters | own)
