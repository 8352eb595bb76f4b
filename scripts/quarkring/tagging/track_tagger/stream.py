"""Labelled events as encoded tracks, a block at a time, in bounded memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from quarkring.fast.threads import parallel_map, slices
from quarkring.learn.dataset import Rows
from quarkring.tagging.track_tagger._loops import gather
from quarkring.tagging.track_tagger.encoding import TrackEncoding, Tracks

BLOCK = 50_000  # events that are read and shuffled together
KEPT_BLOCKS = 10  # these stay encoded in memory; the others are read again in each epoch
PIECE = 4096  # events that are encoded together


@dataclass(frozen=True)
class RowSource:
    """The events at the places `order` of a table, which `take` reads only when asked."""

    take: Callable[[np.ndarray], Rows]
    order: np.ndarray

    @property
    def count(self) -> int:
        return len(self.order)

    def read(self, start: int, stop: int) -> Rows:
        return self.take(self.order[start:stop])


@dataclass(frozen=True)
class EncodedEvents:
    tracks: Tracks
    label: np.ndarray
    weight: np.ndarray

    def __len__(self) -> int:
        return len(self.label)

    def batches(self, size: int, order: np.ndarray) -> Iterator[EncodedEvents]:
        """Of at most `size` events, and as equal as they can be."""
        for part in np.array_split(order, -(-len(order) // size)):
            tracks = Tracks(*gather(self.tracks.values, self.tracks.starts, part))
            yield EncodedEvents(tracks, self.label[part], self.weight[part])

    def slope(self, log_odds: np.ndarray) -> np.ndarray:
        """∂loss/∂log-odds."""
        return self.weight * (np.tanh(log_odds / 2) - self.label) / 2


class Stream:
    """Weights come out in units of `unit_weight`."""

    def __init__(self, source: RowSource, encoding: TrackEncoding, unit_weight: float) -> None:
        self._read, self._encoding, self._unit_weight = source.read, encoding, unit_weight
        count = -(-source.count // BLOCK)
        self._edges = np.arange(count + 1) * source.count // count
        self._kept: dict[int, EncodedEvents] = {}

    def batch_count(self, size: int) -> int:
        return int(np.ceil(np.diff(self._edges) / size).sum())

    def blocks(self, rng: np.random.Generator | None = None) -> Iterator[EncodedEvents]:
        count = len(self._edges) - 1
        return map(self._block, rng.permutation(count) if rng else range(count))

    def _block(self, number: int) -> EncodedEvents:
        if number in self._kept:
            return self._kept[number]
        rows = self._read(*self._edges[number : number + 2])
        parts = parallel_map(
            lambda part: self._encoding(rows.features[part]), slices(len(rows), PIECE)
        )
        weight = (rows.weight / self._unit_weight).astype(np.float32)
        block = EncodedEvents(Tracks.join(parts), rows.label.astype(np.float32), weight)
        if number < KEPT_BLOCKS:
            self._kept[number] = block
        return block
