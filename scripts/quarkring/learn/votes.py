"""What `predict` and `fit` leave for a study to judge.

A file holds `alphas` [member, generation] and, for each split, h [member, generation, row]. A
model that is no ensemble has one member of one generation, and its vote for h.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from quarkring.learn.archive import read_archive, write_archive
from quarkring.learn.dataset import Dataset, Split


def write_votes(
    path: str | Path,
    dataset: Dataset,
    rows: Mapping[Split, int | None],
    decide: Callable[[np.ndarray], np.ndarray],
    alphas: np.ndarray | None = None,
) -> None:
    """Apply `decide` to the first `rows` of each split, or to all for None."""
    alphas = np.ones((1, 1)) if alphas is None else alphas
    arrays = {"alphas": alphas}
    for split, count in rows.items():
        parts = [decide(features) for features in dataset.batches(split, count)]
        arrays[split] = np.concatenate(parts, axis=-1).reshape(*alphas.shape, -1)
    write_archive(path, arrays.items())


def running_votes(paths: Iterable[str | Path], split: Split) -> Iterator[np.ndarray]:
    """Σαh / Σα [generation, row] up to each generation, after each further member."""
    weighted: np.ndarray | float = 0.0
    total: np.ndarray | float = 0.0
    for path in paths:
        shard = read_archive(path)
        for alphas, decisions in zip(shard["alphas"], shard[split], strict=True):
            weighted = weighted + np.cumsum(alphas[:, None] * decisions, axis=0)
            total = total + np.cumsum(alphas)[:, None]
            yield np.clip(weighted / np.where(total, total, 1), -1, 1)


def final_vote(paths: Iterable[str | Path], split: Split) -> np.ndarray:
    return deque(running_votes(paths, split), maxlen=1)[0][-1]


def partial_votes(
    paths: Iterable[str | Path], split: Split, stops: Sequence[Sequence[int]]
) -> list[np.ndarray]:
    """The vote at each (members, generations) of `stops`, in one pass."""
    found = {
        index: by_generation[generations - 1].copy()
        for count, by_generation in enumerate(running_votes(paths, split), 1)
        for index, (members, generations) in enumerate(stops)
        if members == count
    }
    return [found[index] for index in range(len(stops))]


def voted_rows(path: str | Path) -> int:
    shard = read_archive(path)
    return sum(shard[split].shape[-1] for split in shard if split != "alphas")
