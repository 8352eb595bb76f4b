"""A labelled dataset on disk, which is what both studies hand to the shared rules.

A dataset is a folder. Its rows have one seeded order: test, then validation, then training.

    dataset.json      feature names and the size of each split
    features.f32      float32 rows, NaN kept, in the order in which they arrived
    position.npy      where each row of the dataset is in features.f32
    label.npy         +1 or −1
    weight.npy
    event.npy         equal for the candidates of one event, which are neighbours
    identifiers.parquet   whatever else the study keeps of the test and validation rows

Features stay in order of arrival so that writing them streams, whatever their size.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

Split = Literal["test", "validation", "train"]
SPLITS: tuple[Split, ...] = ("test", "validation", "train")
SEGMENT_BYTES = 64 << 20
BATCH_ROWS = 100_000


@dataclass(frozen=True)
class Rows:
    features: np.ndarray
    label: np.ndarray
    weight: np.ndarray

    def __len__(self) -> int:
        return len(self.label)

    def take(self, indices: np.ndarray) -> Rows:
        return Rows(self.features[indices], self.label[indices], self.weight[indices])

    @property
    def relative_weight(self) -> np.ndarray:
        """Weights of mean 1, so that their unit does not change the strength of a penalty."""
        return self.weight / self.weight.mean()


class Dataset:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        description = json.loads((self.folder / "dataset.json").read_text())
        self.names: list[str] = description["names"]
        self.sizes: dict[Split, int] = description["sizes"]

    @property
    def identifiers(self) -> Path:
        """A Parquet file with a row for each test and validation row, and perhaps the others."""
        return self.folder / "identifiers.parquet"

    def rows(self, split: Split, start: int = 0, stop: int | None = None) -> Rows:
        """Rows [start, stop) of a split, or as many of them as it has."""
        return self.take(split, slice(start, stop))

    def take(self, split: Split, indices: np.ndarray | slice) -> Rows:
        """The rows at some places of a split."""
        position, label, weight = (
            np.array(self._mapped(name, split)[indices]) for name in ("position", "label", "weight")
        )
        return Rows(self._features(position), label, weight)

    def count(self, rows: Mapping[Split, int | None]) -> int:
        """The total of the first `rows` of each split, where None is all of it."""
        return sum(
            min(count or self.sizes[split], self.sizes[split]) for split, count in rows.items()
        )

    def batches(self, split: Split, stop: int | None = None) -> Iterator[np.ndarray]:
        """The features of a split's first rows, a bounded number at a time."""
        stop = self.sizes[split] if stop is None else min(stop, self.sizes[split])
        for start in range(0, stop, BATCH_ROWS):
            yield self.rows(split, start, min(start + BATCH_ROWS, stop)).features

    def column(
        self, name: str, split: Split, start: int = 0, stop: int | None = None
    ) -> np.ndarray:
        """The `label`, `weight` or `event` of some rows, without reading their features."""
        return np.array(self._mapped(name, split)[start:stop])

    def _mapped(self, name: str, split: Split) -> np.ndarray:
        first = sum(self.sizes[earlier] for earlier in SPLITS[: SPLITS.index(split)])
        values = np.load(self.folder / f"{name}.npy", mmap_mode="r")
        return values[first : first + self.sizes[split]]

    def _features(self, positions: np.ndarray) -> np.ndarray:
        # One segment is mapped at a time, so that resident memory stays small for any file.
        width = len(self.names)
        features = np.empty((len(positions), width), np.float32)
        order = np.argsort(positions)
        segments = positions[order] // max(1, SEGMENT_BYTES // (4 * width))
        for rows in np.split(order, np.flatnonzero(np.diff(segments)) + 1):
            stored = np.memmap(self.folder / "features.f32", np.float32, "r").reshape(-1, width)
            features[rows] = stored[positions[rows]]
        return features


def write_dataset(
    folder: str | Path,
    *,
    names: Sequence[str],
    sizes: dict[Split, int],
    batches: Iterable[np.ndarray],
    position: np.ndarray,
    label: np.ndarray,
    weight: np.ndarray,
    event: np.ndarray | None = None,
) -> Dataset:
    """Write all but the identifiers. The columns after `batches` are in the seeded order."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "features.f32").open("wb") as file:
        for batch in batches:
            # Not `tofile`, whose error does not say that the disk is full.
            file.write(np.ascontiguousarray(batch, np.float32).data)
    np.save(folder / "position.npy", np.asarray(position, np.int64))
    np.save(folder / "label.npy", np.asarray(label, np.int8))
    np.save(folder / "weight.npy", np.asarray(weight, np.float64))
    np.save(folder / "event.npy", np.arange(len(label)) if event is None else event)
    (folder / "dataset.json").write_text(json.dumps({"names": list(names), "sizes": sizes}))
    return Dataset(folder)
