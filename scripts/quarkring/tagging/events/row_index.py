"""The first pass over event files, which reads only the few columns that decide a row's fate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from quarkring.errors import UserError
from quarkring.fast.hashing import splitmix64
from quarkring.progress import progress
from quarkring.tagging.events.expressions import Weight
from quarkring.tagging.events.files import EventBatch, EventFile
from quarkring.tagging.events.layouts import CANDIDATE_NUMBERS, WEIGHT, name_key
from quarkring.tagging.events.selection import EventSelection
from quarkring.tagging.events.split import UNNUMBERED, event_keys, hash_numbers


@dataclass(frozen=True)
class RowIndex:
    """A value for each row of all the files, end to end."""

    paths: Sequence[str]
    starts: np.ndarray
    """The first row of each file, and then the number of rows."""
    passes_cut: np.ndarray
    label_code: np.ndarray
    weight: np.ndarray
    key: np.ndarray

    def place(self, row: int | np.integer) -> str:
        index = int(np.searchsorted(self.starts, row, side="right")) - 1
        return f"{self.paths[index]}, data row {row - self.starts[index] + 1:,}"


def index_rows(selection: EventSelection, weight: str | None, compare: Sequence[str]) -> RowIndex:
    passes, codes, weights, starts = [], [], [], [0]
    numbering, label, paths = Numbering(), selection.labels.name, selection.paths
    for file in map(selection.open, progress(paths, what="Indexing events", unit="files")):
        starts.append(starts[-1])
        if file.is_empty:
            continue
        file.require([label], "set tagging.label")
        file.require(compare, "correct tagging.compare or tagging.keep")
        if file.spelling(label) in map(file.spelling, selection.features.columns):
            raise UserError(f'"{label}" is the label. Remove it from tagging.features.')
        weighted, weigh = _weights(file, weight)
        for batch, passed, code in selection.batches(file, [*weighted, *file.identifiers]):
            passes.append(passed)
            codes.append(code)
            weights.append(weigh(batch))
            numbering.add(batch)
            starts[-1] += len(batch)
    return RowIndex(
        paths,
        np.array(starts),
        _join(passes),
        _join(codes),
        _join(weights),
        numbering.keys(),
    )


def _weights(
    file: EventFile, weight: str | None
) -> tuple[list[str], Callable[[EventBatch], np.ndarray]]:
    """The columns that the weight needs, and how it follows from them.

    Only the default may be absent: any other name that is not found is more likely mistyped.
    """
    if weight is None or (name_key(weight) == WEIGHT and not file.has(weight)):
        return [], lambda batch: np.ones(len(batch))
    if file.has(weight):
        return [weight], lambda batch: batch.numbers(weight).astype(np.float64)
    try:
        expression = Weight(weight)
    except UserError as error:
        raise UserError(f"{file.path} has no column with the weight's name. {error}") from None
    file.require(expression.columns, "correct tagging.weight, or set it to null for equal weights")
    return expression.columns, expression


class Numbering:
    """Gathers basf2's event numbers, hashed as they pass."""

    def __init__(self) -> None:
        self._keys: list[np.ndarray] = []
        self._productions: list[np.ndarray] | None = []
        self._candidates: list[np.ndarray] = []
        self._event_extremes: set[int] = set()

    def add(self, batch: EventBatch) -> None:
        event = _integers(batch, "__event__")
        numbered = event != -1
        keys = hash_numbers(
            [_integers(batch, "__experiment__"), _integers(batch, "__run__"), event]
        )
        self._keys.append(np.where(numbered, keys, UNNUMBERED))
        if numbered.any():
            self._event_extremes |= {event[numbered].min(), event[numbered].max()}
            # Productions tell events apart only if every file names them.
            if not batch.file.has("__production__"):
                self._productions = None
        if self._productions is not None:
            self._productions.append(_integers(batch, "__production__").astype(np.uint32))
        candidate = next(filter(batch.file.has, CANDIDATE_NUMBERS), CANDIDATE_NUMBERS[0])
        self._candidates.append(_integers(batch, candidate).astype(np.int32))

    def keys(self) -> np.ndarray:
        keys = _join(self._keys)
        if len(self._event_extremes) < 2:
            keys[:] = UNNUMBERED
        elif self._productions:
            keys = np.where(keys == UNNUMBERED, keys, splitmix64(keys ^ _join(self._productions)))
        return event_keys(keys, _join(self._candidates))


def _integers(batch: EventBatch, name: str) -> np.ndarray:
    """An identifier, with −1 where there is none."""
    if not batch.file.has(name):
        return np.full(len(batch), -1)
    return np.asarray(batch.identifier(name).fill_null(-1))


def _join(parts: list[np.ndarray]) -> np.ndarray:
    """Concatenate, and free the parts."""
    whole = np.concatenate(parts)
    parts.clear()
    return whole
