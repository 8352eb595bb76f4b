"""What `predict` and `fit` leave for a study to score.

A file holds `alphas` [member, generation] and, for each split, h [member, generation, row]. A
model that is no ensemble has one member of one generation, and its vote for h. `odd` says that
the model is charge-symmetric.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from quarkring.learn.archive import read_archive, write_archive
from quarkring.learn.dataset import Dataset, Split

CHOSEN = "chosen_generations"  # in a model's state, if its vote stops before its last generation


def write_votes(
    path: str | Path,
    dataset: Dataset,
    rows: Mapping[Split, int | None],
    decide: Callable[[np.ndarray], np.ndarray],
    alphas: np.ndarray | None = None,
    odd: bool = False,
) -> None:
    """Apply `decide` to the first `rows` of each split, or to all for None."""
    alphas = np.ones((1, 1)) if alphas is None else alphas
    arrays = {"alphas": alphas, "odd": np.array(odd)}
    for split, count in rows.items():
        parts = [decide(features) for features in dataset.batches(split, count)]
        arrays[split] = np.concatenate(parts, axis=-1).reshape(*alphas.shape, -1)
    write_archive(path, arrays.items())


def accumulate_votes(members: Iterable[tuple[np.ndarray, np.ndarray]]) -> Iterator[np.ndarray]:
    """The vote Σαh / Σα [generation, row] up to each generation, after each further member.

    A member is given as its α [generation] and its h [generation, row].
    """
    weighted: np.ndarray | float = 0.0
    total: np.ndarray | float = 0.0
    for alphas, decisions in members:
        weighted = weighted + np.cumsum(alphas[:, None] * decisions, axis=0)
        total = total + np.cumsum(alphas)[:, None]
        yield np.clip(weighted / np.where(total, total, 1), -1, 1)


def last(votes: Iterable[np.ndarray]) -> np.ndarray:
    return deque(votes, maxlen=1)[0]


def running_votes(paths: Iterable[str | Path], split: Split) -> Iterator[np.ndarray]:
    """`accumulate_votes` of the members in some files."""
    return accumulate_votes(
        member
        for shard in map(read_archive, paths)
        for member in zip(shard["alphas"], shard[split], strict=True)
    )


def final_vote(paths: Iterable[str | Path], split: Split) -> np.ndarray:
    return last(running_votes(paths, split))[-1]


def partial_votes(
    paths: Iterable[str | Path], split: Split, stops: Sequence[Sequence[int]]
) -> list[np.ndarray]:
    """For each (members, generations) of `stops`, the vote [generation, row] up to there."""
    found = {
        index: by_generation[:generations]
        for count, by_generation in enumerate(running_votes(paths, split), 1)
        for index, (members, generations) in enumerate(stops)
        if members == count
    }
    return [found[index] for index in range(len(stops))]


def is_odd(paths: Sequence[str | Path]) -> bool:
    return bool(read_archive(paths[0])["odd"])


def has_failed(vote: ArrayLike) -> bool:
    """A model that gives every row the same vote has learnt nothing, and is not ranked."""
    return bool(np.ptp(np.asarray(vote)) < 1e-9)
