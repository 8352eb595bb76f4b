"""Events in CSV, as programs and spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from quarkring.errors import UserError
from quarkring.tagging.events.files import EventFile

SEPARATORS = "\t;|,"  # the comma last, since it also occurs in names and numbers
SAMPLE_LINES = 200
MOST_LINES_IN_A_CELL = 1000
CHUNK_CELLS = 1 << 20

_BLANK = f'{SEPARATORS}" \n'
_DECIMAL = re.compile(r"\s*[-+−]?\d*([.,])\d+([eE][-+]?\d+)?\s*")
_NUMBER = re.compile(r"\s*[-+−]?\d*[.,]?\d+([eE][-+]?\d+)?\s*")
_QUOTED = re.compile(r'"[^"]*"')
_CLOSING_QUOTE = re.compile(r'(?:[^"]|"")*+"')
_MAYBE_THOUSANDS = re.compile(r"\s*[-+−]?[1-9]\d{0,2}[.,]\d{3}\s*")


class CsvEvents(EventFile):
    typed = False

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._text() as text:
            self._separator = _separator("".join(islice(filter(_has_content, text), SAMPLE_LINES)))
        # Cells, and then one whose opening quote is not closed on this line.
        closed, rest = '"(?:[^"]|"")*+"', f"[^{self._separator}]*+[{self._separator}]"
        self._open_quote = re.compile(f'(?:(?:{closed}|(?!")){rest})*+"(?:[^"]|"")*+')
        with self._text() as text:
            lines = list(islice(filter(_has_content, self._rows(text)), SAMPLE_LINES))
            if not lines:
                raise UserError(f"{path} is empty. Leave it out, or copy it again.")
            rows = [_cells(line, self._separator) for line in lines]
        self._header_index = _header_index(rows)
        self._header_line = lines[self._header_index].strip()
        self._names = [name.strip() for name in rows[self._header_index]]
        self._names[0] = self._names[0].removeprefix("#").strip()  # as numpy.savetxt writes it
        if all(self.parse_number(name) is not None for name in self._names):
            raise self._no_header()
        self._sample = rows[self._header_index + 1 :]
        self._keeps_empty_rows = False
        self.is_empty = all(
            line.strip() == self._header_line for line in lines[self._header_index :]
        )
        self.decimal_mark = _decimal_mark(self._sample, self._separator)
        super().__init__(path, [name for name in self._names if name])

    def keep_empty_rows(self, unless_labelled: str) -> None:
        """A spreadsheet saves an empty row as its separators, and so does pandas an event without
        tracks. An event would have a label, if all the others have."""
        if self.has(unless_labelled):
            index = self._names.index(self.spelling(unless_labelled))
            if self._sample and all(
                "".join(row[index : index + 1]).strip() for row in self._sample
            ):
                return
        self._keeps_empty_rows = True
        with self._text() as text:
            self.is_empty = next(self._data_rows(text), None) is None

    def explain_missing(self, name: str) -> None:
        numbers = [cell for cell in self.columns if self.parse_number(cell) is not None]
        if 2 * len(numbers) >= len(self.columns) or any(map(_DECIMAL.fullmatch, numbers)):
            raise self._no_header()

    def _no_header(self) -> UserError:
        return UserError(f"{self.path} has no header. Put a line of column names above the rows.")

    @contextmanager
    def _text(self) -> Iterator[io.TextIOWrapper]:
        try:
            with io.TextIOWrapper(pa.input_stream(self.path), encoding="utf-8-sig") as text:
                yield text
        except UnicodeDecodeError, csv.Error:
            raise UserError(
                f"{self.path} is not Parquet, ROOT or CSV in UTF-8. "
                'From a spreadsheet, save it as "CSV UTF-8".'
            ) from None
        except OSError as error:
            raise UserError(
                f"{self.path} may be truncated or damaged ({error}). Copy it again."
            ) from None

    def _rows(self, text: Iterable[str]) -> Iterator[str]:
        """The text of each row, which is several lines if a quoted cell has line breaks."""
        lines = enumerate(text, 1)
        for number, line in lines:
            if line.count('"') % 2 and self._open_quote.fullmatch(line):
                yield self._quoted_lines(line, number, lines)
            else:
                yield line

    def _quoted_lines(self, first: str, number: int, lines: Iterator[tuple[int, str]]) -> str:
        """Up to the closing quote, unless what lies between shows the quote to be a stray one."""
        parts, separator = [first], self._separator
        for _, line in islice(lines, MOST_LINES_IN_A_CELL):
            parts.append(line)
            cells = line.split(separator)
            is_row = len(cells) > first.count(separator) > 0 and any(map(_NUMBER.fullmatch, cells))
            closing = _CLOSING_QUOTE.match(line)
            if closing and line[closing.end() : closing.end() + 1] not in (separator, "\n", ""):
                break
            if is_row and (not closing or _NUMBER.fullmatch(cells[0])):
                break
            if closing and not self._open_quote.fullmatch(f'"{line}'):
                return "".join(parts)
        raise self._stray_quote(f"the row in line {number:,}", first)

    def _stray_quote(self, place: str, row: str) -> UserError:
        return UserError(
            f"{self.path}: {place}, which starts {_start(row)}, opens a quotation mark and does "
            "not close it. Close or remove the mark; if the file is truncated, copy it again."
        )

    def _data_rows(self, text: Iterable[str]) -> Iterator[str]:
        rows = self._rows(text)
        next(islice(filter(_has_content, rows), self._header_index, None))
        for row in rows:
            if _has_content(row):
                # Files joined end to end repeat their header.
                if row.strip().removeprefix("\ufeff") != self._header_line:
                    yield row
            elif (
                self._keeps_empty_rows
                and row.strip(" \n")
                and row.count(self._separator) == len(self._names) - 1
            ):
                yield row

    def _read(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        with self._text() as text:
            rows, first = self._data_rows(text), 0
            while chunk := list(islice(rows, max(1, CHUNK_CELLS // len(self._names)))):
                yield from self._parse(chunk, first, columns).to_batches()
                first += len(chunk)

    def _parse(self, rows: list[str], first: int, columns: list[str]) -> pa.Table:
        """`first` is the number of data rows before these."""
        chunk = "".join(rows).encode()
        ragged = []

        def refuse(row: pyarrow.csv.InvalidRow) -> str:
            ragged.append(row)
            return "error"

        try:
            table = pyarrow.csv.read_csv(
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
            self._check_quotes(rows, first)
            cause = " ".join(str(error).split())
            if ragged:
                row = ragged[0]
                cause = (
                    f"data row {first + row.number:,}, which starts {_start(row.text)}, has "
                    f"{row.actual_columns} cells and the header has {len(self._names)}"
                )
            raise UserError(
                f"{self.path}: {cause}. If the file is truncated, copy it again; "
                "otherwise fix or remove that row."
            ) from None
        if table.num_rows != len(rows):
            self._check_quotes(rows, first)
        return table

    def _check_quotes(self, rows: list[str], first: int) -> None:
        """Find an open quote that `_rows` has missed, since another in its row made them even."""
        for number, row in enumerate(rows, first + 1):
            if self._open_quote.fullmatch(row):
                raise self._stray_quote(f"data row {number:,}", row)


def _has_content(row: str) -> bool:
    return bool(row.lstrip(_BLANK))


def _start(row: str) -> str:
    return repr(row.strip()[:40])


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


def _separator(sample: str) -> str:
    """The first separator that divides most lines."""
    lines = _QUOTED.sub('""', sample).rstrip("\n").split("\n")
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
