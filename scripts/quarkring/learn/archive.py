"""Named arrays in NumPy's .npz, written and read one at a time, and never pickled."""

import io
import math
import os
import zipfile
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from quarkring.errors import UserError

Arrays = Mapping[str, np.ndarray]

# Trained numbers hardly compress, so an archive that unpacks to more than this is not a model.
MOST_COMPRESSION, ALWAYS_UNPACKED_BYTES = 20, 100 << 20
LONGEST_EMPTY_AXIS = 1 << 20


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


class CheckedArchive(Arrays):
    """An archive from elsewhere, whose arrays may take no more memory than its size justifies.

    It keeps the file open, so moving or replacing the file does no harm, and it can be read in a
    forked process. Damage raises whatever exception the decoder that meets it has.
    """

    def __init__(self, file: io.FileIO) -> None:
        self._zip = zipfile.ZipFile(_PrivatePosition(file))
        self._entries = {entry.filename.removesuffix(".npy"): entry for entry in self._zip.filelist}
        self.nbytes = sum(entry.file_size for entry in self._zip.filelist)
        size = os.fstat(file.fileno()).st_size
        if self.nbytes > max(ALWAYS_UNPACKED_BYTES, MOST_COMPRESSION * size):
            raise ValueError(f"its {size:,} bytes claim to hold {self.nbytes:,}")

    def __getitem__(self, name: str) -> np.ndarray:
        entry = self._entries[name]
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{name} is not compressed as NumPy does it")
        with self._zip.open(entry) as file:
            read_header = {
                (1, 0): np.lib.format.read_array_header_1_0,
                (2, 0): np.lib.format.read_array_header_2_0,
            }[np.lib.format.read_magic(file)]
            shape, _, dtype = read_header(file)
            size = entry.file_size - file.tell()
            is_long = max(shape, default=0) > max(size, LONGEST_EMPTY_AXIS)
            if is_long or not dtype.itemsize or math.prod(shape) * dtype.itemsize != size:
                raise ValueError(f"{name} claims the shape {shape} and has {size:,} bytes")
            file.seek(0)
            return np.lib.format.read_array(file, allow_pickle=False)

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


class _PrivatePosition(io.RawIOBase):
    """Reads a file at a position of its own. Forked processes share that of the open file."""

    def __init__(self, file: io.FileIO) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, os.fstat(self._file.fileno()).st_size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        count = os.preadv(self._file.fileno(), [buffer], self._position)
        self._position += count
        return count

    def close(self) -> None:
        self._file.close()
        super().close()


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
