"""Reading a Parquet file whose footer is too large to hold.

The footer describes each column of each row group, and pyarrow parses all of it at once, into
about 1 kB for each. basf2 starts a row group every 100 events, so ten million events would take
15 GB. Such a footer is cut into small ones, each with some of the row groups.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

WHOLE_BYTES = 24 << 20  # the largest footer that is parsed whole
PART_BYTES = 3 << 20
LARGEST_VALUE_BYTES = 1 << 27
MAGIC = b"PAR1"
ROW_GROUPS_FIELD = 4


def footer_parts(path: Path) -> Iterator[pq.FileMetaData | None]:
    """The `metadata` with which to open the file for each run of row groups, or just None."""
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        end = file.seek(max(0, status.st_size - 8))
        length = int.from_bytes(file.read(4), "little")
        if file.read() != MAGIC or not WHOLE_BYTES < length < end:
            yield None
            return
        footer = _index(path, end - length, end, status.st_ctime_ns)
        for start, stop, count in footer.parts:
            file.seek(start)
            text = footer.before + _list_header(count) + file.read(stop - start) + footer.after
            framed = MAGIC + text + len(text).to_bytes(4, "little") + MAGIC
            yield pq.read_metadata(pa.BufferReader(framed))


@dataclass(frozen=True)
class _Footer:
    """What comes before and after the list of row groups, and that list as (start, stop, count)."""

    before: bytes
    parts: list[tuple[int, int, int]]
    after: bytes


@lru_cache(maxsize=8)
def _index(path: Path, start: int, end: int, changed: int) -> _Footer:
    """`changed` keeps the index of a file from being used for a later version of it."""
    from quarkring.tagging.events import _thrift  # which brings Numba with it

    with path.open("rb") as file:
        window, position, field = _Window(file, end), start, 0
        while True:
            header = window.read(position, position + 1)[0]
            position, field = position + 1, field + (header >> 4)
            if field == ROW_GROUPS_FIELD:
                break
            position = window.value_end(position, header & 15)
        before = window.read(start, position)

        list_header = np.frombuffer(window.read(position, position + 8), np.uint8)
        groups, length = int(list_header[0]) >> 4, 1
        if groups == 15:
            groups, length = _thrift.varint(list_header, 1)
        first = position = position + length
        parts, count = [], 0
        for group in range(1, groups + 1):
            position, count = window.value_end(position, _thrift.STRUCT), count + 1
            if position - first >= PART_BYTES or group == groups:
                parts.append((first, position, count))
                first, count = position, 0
        return _Footer(before, parts or [(first, first, 0)], window.read(position, end))


class _Window:
    """The part of a footer that is in memory. Positions are those in the file, and only rise."""

    def __init__(self, file: BinaryIO, end: int) -> None:
        self._file, self._end = file, end
        self._start, self._data = 0, np.frombuffer(b"", np.uint8)

    def read(self, start: int, stop: int) -> bytes:
        if stop - start > LARGEST_VALUE_BYTES:
            raise ValueError("its footer has an entry without an end")
        self._file.seek(start)
        return self._file.read(max(0, min(stop, self._end) - start))

    def value_end(self, position: int, kind: int) -> int:
        from quarkring.tagging.events._thrift import value_end

        size = PART_BYTES
        while (end := value_end(self._data, position - self._start, kind)) < 0:
            self._data = np.frombuffer(self.read(position, position + size), np.uint8)
            self._start, size = position, 2 * size
        return self._start + int(end)


def _list_header(structs: int) -> bytes:
    """Thrift's long form: 0xFC, and then the length in groups of seven bits."""
    header = bytearray([0xFC])
    while structs >= 128:
        header.append(structs & 127 | 128)
        structs >>= 7
    return bytes([*header, structs])
