"""Put rows in a seeded order and divide them into splits, keeping each event's candidates together.

Every row has a 64-bit key, equal for the candidates of one event, and the order is that of the
keys hashed with the seed. It therefore depends on neither the files nor the sizes of the splits.
"""

from collections.abc import Iterable

import numpy as np

from quarkring.fast.hashing import splitmix64

UNNUMBERED = np.uint64(0)
MOST_CANDIDATES = 1000


def hash_numbers(columns: Iterable[np.ndarray]) -> np.ndarray:
    """One key for each row of these integer columns."""
    keys = np.zeros(1, np.uint64)
    for column in columns:
        keys = splitmix64(keys ^ column.astype(np.uint64))
    return keys


def event_keys(keys: np.ndarray, candidate: np.ndarray) -> np.ndarray:
    """Replace the keys of rows whose numbers identify no event, by going by their place instead.

    Those are UNNUMBERED rows, and rows whose numbers are shared by too many for one event. Among
    them, neighbours are one event if `candidate` counts up or, where it is −1 for unknown, if they
    have equal numbers and are few.
    """
    distinct, counts = np.unique(keys, return_counts=True)
    doubtful = np.isin(keys, distinct[(counts > MOST_CANDIDATES) | (distinct == UNNUMBERED)])
    if not doubtful.any():
        return keys
    continues = np.r_[False, keys[1:] == keys[:-1]]
    lengths = np.diff(np.flatnonzero(np.r_[~continues, True]))
    few = np.repeat(lengths <= MOST_CANDIDATES, lengths) & (keys != UNNUMBERED)
    counts_up = np.r_[False, (candidate[1:] > candidate[:-1]) & (candidate[:-1] >= 0)]
    continues &= np.where(candidate < 0, few, counts_up)
    by_place = splitmix64(np.cumsum(~continues, dtype=np.uint64))
    return np.where(doubtful, by_place, keys)


class GroupSplitter:
    """Rows in the seeded order, from which splits are drawn one after another."""

    def __init__(self, rows: np.ndarray, keys: np.ndarray, seed: int | None) -> None:
        """`keys` has a key for every row of the files, and `rows` says which take part.

        Without a seed, events keep the order of their first rows.
        """
        if seed is None:
            _, first, event = np.unique(keys[rows], return_index=True, return_inverse=True)
            shuffled = first[event]
        else:
            salt = np.random.SeedSequence(seed).generate_state(1, np.uint64)
            shuffled = splitmix64(keys[rows] ^ salt)
        order = np.argsort(shuffled, kind="stable")
        shuffled = shuffled[order]
        self.rows = rows[order]
        starts = np.flatnonzero(np.r_[True, shuffled[1:] != shuffled[:-1]])
        self._lengths = np.diff(starts, append=len(rows))

    def split(self, *sizes: int) -> list[np.ndarray]:
        """Splits of these sizes, or smaller ones once the rows run out. No event is in two."""
        rows, lengths = self.rows, self._lengths
        splits = []
        for size in sizes:
            taken = _events_for(size, lengths)
            in_split = np.repeat(taken, lengths)
            splits.append(rows[in_split][:size])
            rows, lengths = rows[~in_split], lengths[~taken]
        return splits


def _events_for(size: int, lengths: np.ndarray) -> np.ndarray:
    """A mask of the first events that make up `size` rows, passing over any too large for the gap.

    If none fills the gap, one more is taken, and its surplus candidates go unused.
    """
    taken = np.cumsum(lengths) <= size
    gap = size - int(lengths[taken].sum())
    while gap > 0 and not taken.all():
        fits = ~taken & (lengths <= gap)
        event = fits.argmax() if fits.any() else taken.argmin()
        taken[event] = True
        gap -= int(lengths[event])
    return taken
