"""Events in CSV, as programs and spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from quarkring.errors import UserError
from quarkring.tagging.events.files import EventFile

SEPARATORS = "\t;|,"  # the comma last, since it also occurs in names and numbers
SAMPLE_LINES = 200
CHUNK_CELLS = 1 << 20

_BLANK = f'{SEPARATORS}" \n'
_DECIMAL = re.compile(r"\s*[-+−]?\d*([.,])\d+([eE][-+]?\d+)?\s*")
_MAYBE_THOUSANDS = re.compile(r"\s*[-+−]?[1-9]\d{0,2}[.,]\d{3}\s*")


class CsvEvents(EventFile):
    typed = False

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._text() as text:
            lines = list(islice(_lines(text), SAMPLE_LINES))
            if not lines:
                raise UserError(f"{path} is empty. Leave it out, or copy it again.")
            self._separator = _separator(lines)
            rows = [_cells(line, self._separator) for line in lines]
        self._header_index = _header_index(rows)
        self._header_line = lines[self._header_index].strip()
        self._names = [name.strip() for name in rows[self._header_index]]
        self._names[0] = self._names[0].removeprefix("#").strip()  # as numpy.savetxt writes it
        if all(self.parse_number(name) is not None for name in self._names):
            raise UserError(f"{path} has no header. Put a line of column names above the rows.")
        self.decimal_mark = _decimal_mark(rows[self._header_index + 1 :], self._separator)
        super().__init__(path, [name for name in self._names if name])

    @contextmanager
    def _text(self) -> Iterator[io.TextIOWrapper]:
        try:
            with io.TextIOWrapper(pa.input_stream(self.path), encoding="utf-8-sig") as text:
                yield text
        except (UnicodeDecodeError, csv.Error):
            raise UserError(
                f"{self.path} is not Parquet, ROOT or CSV in UTF-8. "
                'From a spreadsheet, save it as "CSV UTF-8".'
            ) from None
        except OSError as error:
            raise UserError(
                f"{self.path} may be truncated or damaged ({error}). Copy it again."
            ) from None

    def _read(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        with self._text() as text:
            # Files joined end to end repeat their header.
            lines = (
                line
                for line in islice(_lines(text), self._header_index + 1, None)
                if line.strip().removeprefix("\ufeff") != self._header_line
            )
            while chunk := "".join(islice(lines, max(1, CHUNK_CELLS // len(self._names)))):
                yield from self._parse(chunk.encode(), columns).to_batches()

    def _parse(self, chunk: bytes, columns: list[str]) -> pa.Table:
        ragged = []

        def refuse(row: pyarrow.csv.InvalidRow) -> str:
            ragged.append(row)
            return "error"

        try:
            return pyarrow.csv.read_csv(
                pa.BufferReader(chunk),
                pyarrow.csv.ReadOptions(
                    column_names=self._names, use_threads=False, block_size=len(chunk) + 1
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self._separator, newlines_in_values=True, invalid_row_handler=refuse
                ),
                pyarrow.csv.ConvertOptions(
                    include_columns=columns,
                    column_types=dict.fromkeys(columns, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid as error:
            cause = str(error)
            if ragged:
                cause = (
                    f'the row that starts "{ragged[0].text[:40]}" has {ragged[0].actual_columns} '
                    f"cells and the header has {len(self._names)}"
                )
            raise UserError(
                f"{self.path}: {cause}. If the file is truncated, copy it again; "
                "otherwise fix or remove that row."
            ) from None


def _lines(text: Iterator[str]) -> Iterator[str]:
    """The text of each row, without empty rows, which a spreadsheet saves as their separators."""
    for line in text:
        parts, in_quotes = [line], line.count('"') % 2
        while in_quotes and (more := next(text, "")):
            parts.append(more)
            in_quotes ^= more.count('"') % 2
        if line.lstrip(_BLANK) or len(parts) > 1:
            yield "".join(parts)


def _cells(line: str, separator: str) -> list[str]:
    """Split a line, but not at the commas within an unquoted `getVariableByRank(…)`."""
    line = line.rstrip("\n").replace("\n", " ")
    pieces = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    if separator != "," or "(" not in line or line.count("(") != line.count(")"):
        return pieces
    cells = pieces[:1]
    for piece in pieces[1:]:
        if cells[-1].count("(") > cells[-1].count(")"):
            cells[-1] += f", {piece}"
        else:
            cells.append(piece)
    return cells


def _separator(lines: list[str]) -> str:
    """The first separator that divides most lines."""
    for separator in SEPARATORS:
        if 2 * sum(len(_cells(line, separator)) > 1 for line in lines) > len(lines):
            return separator
    return ","


def _header_index(rows: list[list[str]]) -> int:
    """The first row that is nearly as full as the fullest: titles above it have few cells."""
    filled = [sum(bool(cell.strip()) for cell in row[1:]) for row in rows]
    most = max(filled)
    return next((index for index, count in enumerate(filled) if 2 * count > most), 0)


def _decimal_mark(rows: list[list[str]], separator: str) -> str:
    """The mark in most numbers. One like 1,234 is not counted, as it might be a thousand."""
    marks = Counter(
        match[1]
        for row in rows
        for cell in row
        if (match := _DECIMAL.fullmatch(cell)) and not _MAYBE_THOUSANDS.fullmatch(cell)
    )
    return marks.most_common(1)[0][0] if marks else "," if separator == ";" else "."
