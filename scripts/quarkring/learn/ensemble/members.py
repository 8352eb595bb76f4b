"""The members of an ensemble, and how they are kept in an archive."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from quarkring.learn.archive import Arrays, prefixed


@dataclass(frozen=True)
class Member:
    """Generation g decides by the sign of K(x, support) @ coefficients[:, g] + intercepts[g].

    Its weight in the vote is alphas[g], which is 0 for generations after the member stopped.
    """

    support: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray
    alphas: np.ndarray


def member_arrays(number: int, member: Member) -> dict[str, np.ndarray]:
    return prefixed(f"member/{number}", vars(member))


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
