"""Named arrays in NumPy's .npz, written and read one at a time, and never pickled."""

import zipfile
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from quarkring.errors import UserError

Arrays = Mapping[str, np.ndarray]


def write_archive(path: str | Path, arrays: Iterable[tuple[str, np.ndarray]]) -> None:
    """Equal arrays give equal bytes, since no date is stored."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays:
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as file:
                np.lib.format.write_array(file, np.asarray(array), allow_pickle=False)


def read_archive(path: str | Path) -> Arrays:
    try:
        return np.lib.npyio.NpzFile(path, allow_pickle=False)  # type: ignore[arg-type]
    except zipfile.BadZipFile:
        raise UserError(
            f"{path} is cut short, or is no .npz file. Delete it and run again."
        ) from None


def read_archives(paths: Iterable[str | Path]) -> Arrays:
    """The arrays of several archives, as if they were in one."""
    archives: list[Any] = list(map(read_archive, paths))
    return ChainMap(*archives)


def prefixed(prefix: str, arrays: Arrays) -> dict[str, np.ndarray]:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


class Subarchive(Arrays):
    """The arrays under a prefix."""

    def __init__(self, arrays: Arrays, prefix: str) -> None:
        self.arrays, self.prefix = arrays, f"{prefix}/"

    def __getitem__(self, name: str) -> np.ndarray:
        return self.arrays[self.prefix + name]

    def __iter__(self) -> Iterator[str]:
        return (
            name.removeprefix(self.prefix) for name in self.arrays if name.startswith(self.prefix)
        )

    def __len__(self) -> int:
        return sum(1 for _ in self)
