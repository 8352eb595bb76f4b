"""Where a value ends in Thrift's compact protocol, in which Parquet writes its footer."""

import numpy as np

from quarkring.fast.jit import compiled

TRUE, FALSE, BYTE, INT16, INT32, INT64, DOUBLE, BINARY, LIST, SET, MAP, STRUCT = range(1, 13)
MOST_LEVELS = 32


@compiled
def varint(data: np.ndarray, position: int) -> tuple[int, int]:
    """Σ (byte & 127) << 7k, up to the first byte below 128; and the position after it."""
    value = shift = 0
    while position < len(data):
        byte = int(data[position])
        position += 1
        if shift < 49:  # more than any length; greater numbers are only skipped
            value |= (byte & 127) << shift
        if byte < 128:
            return value, position
        shift += 7
    return 0, len(data) + 1


@compiled
def value_end(data: np.ndarray, position: int, kind: int) -> int:
    """The position after the value of this kind, or −1 if `data` holds no whole one there."""
    # For each open list, its kind of element and how many are left. For a struct, 0.
    elements, left = np.zeros(MOST_LEVELS, np.int64), np.zeros(MOST_LEVELS, np.int64)
    level = 0
    while True:
        if kind in (INT16, INT32, INT64):
            position = varint(data, position)[1]
        elif kind == BINARY:
            length, position = varint(data, position)
            position += length
        elif kind in (BYTE, DOUBLE):
            position += 1 if kind == BYTE else 8
        elif kind in (LIST, SET, STRUCT):
            if level == MOST_LEVELS or position >= len(data):
                return -1
            elements[level] = 0
            if kind != STRUCT:
                header = int(data[position])
                elements[level], left[level] = max(header & 15, BYTE), header >> 4
                position += 1
                if header >> 4 == 15:
                    left[level], position = varint(data, position)
            level += 1
        elif kind not in (TRUE, FALSE):  # which a field's header holds. Parquet has no maps.
            return -1

        kind = 0
        while not kind:
            if position > len(data):
                return -1
            if not level:
                return position
            if elements[level - 1]:
                kind = elements[level - 1] if left[level - 1] else 0
                left[level - 1] -= 1
            elif position == len(data):
                return -1
            else:
                header = int(data[position])
                kind, position = header & 15, position + 1
                if kind and header < 16:  # the field's number follows in full
                    position = varint(data, position)[1]
            if not kind:
                level -= 1
