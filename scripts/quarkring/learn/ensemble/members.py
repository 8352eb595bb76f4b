"""The members of an ensemble, and how they are kept in an archive."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from quarkring.learn.archive import Arrays, prefixed
from quarkring.learn.dataset import Dataset, Rows
from quarkring.learn.ensemble.inputs import KernelInputs
from quarkring.learn.votes import CHOSEN


@dataclass(frozen=True)
class Member:
    """The margin of generation g is K(x, support) @ coefficients[:, g] + intercepts[g].

    Its weight in the vote is alphas[g], which is 0 for generations after the member stopped.
    """

    support: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray
    alphas: np.ndarray

    def for_kernel(self, kernel: Any, embedded: bool = False) -> Member:
        """The member as prediction uses it. An odd kernel leaves no intercept, so the vote is odd.

        A linear kernel needs no support vectors: the coefficients become Σ coefficient × state.
        With `embedded`, `support` holds those states already.
        """
        member = replace(self, intercepts=0 * self.intercepts) if kernel.is_odd else self
        if not kernel.is_linear:
            return member
        rows = self.support if len(self.support) else np.zeros((1, self.support.shape[1]))
        states = self.support if embedded else kernel.embed(rows)[: len(self.support)]
        return replace(member, support=rows[:0], coefficients=states.T @ self.coefficients)

    def stopped_after(self, generations: int) -> Member:
        coefficients = self.coefficients[:, :generations]
        used = coefficients.any(axis=1) if len(self.support) else slice(None)
        rest = self.intercepts[:generations], self.alphas[:generations]
        return Member(self.support[used], coefficients[used], *rest)


def member_arrays(members: Iterable[Member], first: int) -> Iterator[tuple[str, np.ndarray]]:
    for number, member in enumerate(members, first):
        yield from prefixed(f"member/{number}", vars(member)).items()


def shard_rows(dataset: Dataset, state: Arrays, shard: Mapping[str, Any]) -> Rows:
    """The preprocessed training rows of some members of the workflow's ensemble.

    Member k has the k-th block of the dataset, however many members there are.
    """
    start, size = shard["first"] * shard["events_per_member"], shard["events_per_member"]
    rows = dataset.rows("train", start, start + shard["members"] * size)
    return replace(rows, features=KernelInputs.from_state(dataset.names, state)(rows.features))


class StoredMembers(Sequence[Member]):
    """The members in an archive, each read when it is asked for."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.numbers = sorted({int(key.split("/")[1]) for key in arrays if "member/" in key})

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: Any) -> Any:
        prefix = f"member/{self.numbers[index]}"
        member = Member(*(self.arrays[f"{prefix}/{field.name}"] for field in fields(Member)))
        return member.stopped_after(int(self.arrays[CHOSEN])) if CHOSEN in self.arrays else member
