"""The members of an ensemble, and how they are kept in an archive."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from quarkring.learn.archive import Arrays, prefixed
from quarkring.learn.dataset import Dataset, Rows
from quarkring.learn.preprocessing import Preprocessing


@dataclass(frozen=True)
class Member:
    """Generation g decides by the sign of K(x, support) @ coefficients[:, g] + intercepts[g].

    Its weight in the vote is alphas[g], which is 0 for generations after the member stopped.
    """

    support: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray
    alphas: np.ndarray


def member_arrays(members: Iterable[Member], first: int) -> Iterator[tuple[str, np.ndarray]]:
    for number, member in enumerate(members, first):
        yield from prefixed(f"member/{number}", vars(member)).items()


def shard_rows(dataset: Dataset, state: Arrays, shard: Mapping[str, Any]) -> Rows:
    """The preprocessed training rows of some members of the workflow's ensemble.

    Member k has the k-th block of the dataset, however many members there are.
    """
    start, size = shard["first"] * shard["events_per_member"], shard["events_per_member"]
    rows = dataset.rows("train", start, start + shard["members"] * size)
    return replace(rows, features=Preprocessing.from_state(state)(rows.features))


class StoredMembers(Sequence[Member]):
    """The members in an archive, each read when it is asked for."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.numbers = sorted({int(key.split("/")[1]) for key in arrays if "member/" in key})

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: Any) -> Any:
        prefix = f"member/{self.numbers[index]}"
        return Member(*(self.arrays[f"{prefix}/{field.name}"] for field in fields(Member)))
