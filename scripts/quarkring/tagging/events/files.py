"""A table of events in a file, whatever its format: its columns, and its rows in batches."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from quarkring.errors import UserError
from quarkring.learn.padding import quiet_nan
from quarkring.paths import EventSource
from quarkring.tagging.events.layouts import IDENTIFIERS, name_key

BATCH_ROWS = 16_000  # not a power of two, at which transposing a batch thrashes the cache
MISSING_WORDS = ("", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null")


class EventFile(ABC):
    """Columns are asked for in any spelling (see `name_key`), and read only when asked for."""

    decimal_mark = "."
    typed = True
    """Whether the format records the types of its columns. If not, they arrive as text."""
    tree: str | None = None
    """The tree that is read, whether or not it was chosen by name."""
    is_empty: bool
    """Whether it has no rows, as some grid jobs leave it."""

    def __init__(self, path: Path, columns: Sequence[str], tree: str | None = None) -> None:
        self.path = path
        self.source = str(EventSource(str(path), tree))
        self.columns = list(columns)
        self._spellings: dict[str, list[str]] = defaultdict(list)
        for column in columns:
            self._spellings[name_key(column)].append(column)

    @abstractmethod
    def _read(self, columns: list[str]) -> Iterator[pa.RecordBatch]: ...

    def keep_empty_rows(self, unless_labelled: str) -> None:  # noqa: B027
        """Take a row without any value for an event, where the format leaves that open."""

    def explain_missing(self, name: str) -> None:  # noqa: B027
        """Raise a UserError if the format knows why the file lacks this column."""

    def has(self, name: str) -> bool:
        return name_key(name) in self._spellings

    def spelling(self, name: str) -> str:
        """What the file calls a column that it has."""
        found = self._spellings[name_key(name)]
        if found.count(name) == 1:
            return name
        if len(found) > 1:
            raise UserError(
                f'{self.path} has {len(found)} columns that could be "{name}": {quoted(found)}. '
                "Rename or remove all but one."
            )
        return found[0]

    def require(self, names: Iterable[str], remedy: str) -> None:
        missing = [name for name in names if not self.has(name)]
        if not missing:
            return
        self.explain_missing(missing[0])
        shown = get_close_matches(missing[0], self.columns, n=1, cutoff=0.4) or self.columns[:1]
        more = f", nor {len(missing) - 1} more that are needed" if len(missing) > 1 else ""
        raise UserError(
            f'{self.path} has no column "{missing[0]}"{more}. '
            f"It has {quoted(shown)} and {len(self.columns) - 1} others; {remedy}."
        )

    @property
    def identifiers(self) -> list[str]:
        return [name for name in IDENTIFIERS if self.has(name)]

    def batches(self, names: Iterable[str]) -> Iterator[EventBatch]:
        """All rows, in order, of columns that the file has."""
        if self.is_empty:
            return
        first = 0
        for records in self._read(list(dict.fromkeys(map(self.spelling, names)))):
            if records.num_rows:
                yield EventBatch(self, records, first)
                first += records.num_rows

    def parse_numbers(self, text: pa.Array, kind: pa.DataType) -> pa.Array:
        """Numbers from text. Raises ArrowInvalid if any is not one."""
        if self.decimal_mark == ",":
            # A point is then a thousands separator or a mistake, and must not pass as a decimal.
            text = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
        try:
            return text.cast(kind)
        except pa.ArrowInvalid:
            text = pc.utf8_lower(pc.utf8_trim_whitespace(text))
            for written, meant in (("−", "-"), (r"^\+", ""), ("^true$", "1"), ("^false$", "0")):
                text = pc.replace_substring_regex(text, written, meant)
            return pc.if_else(pc.is_in(text, pa.array(MISSING_WORDS)), None, text).cast(kind)

    def parse_number(self, text: str) -> float | None:
        """One number, NaN for a missing one, or None for other text."""
        try:
            number = self.parse_numbers(pa.array([text]), pa.float64())[0].as_py()
        except pa.ArrowInvalid:
            return None
        return np.nan if number is None else number


@dataclass(frozen=True)
class EventBatch:
    file: EventFile
    records: pa.RecordBatch
    first: int
    """The number of rows before it in the file."""

    def __len__(self) -> int:
        return int(self.records.num_rows)

    def place(self, row: int | np.integer) -> str:
        return f"{self.file.source}, data row {self.first + row + 1:,}"

    def column(self, name: str) -> pa.Array:
        column = self.records.column(self.file.spelling(name))
        return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column

    def numbers(self, name: str) -> np.ndarray:
        """A column as numbers, with NaN for missing values."""
        column = self.column(name)
        if is_text(column):
            column = self._parse(column.cast(pa.string()), name)
        elif not (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)):
            try:
                column = column.cast(pa.float64())
            except pa.ArrowException:
                raise UserError(
                    f'{self.file.path}: column "{name}" holds {column.type}, '
                    "not one number per row. "
                    "Convert it, or use another column."
                ) from None
        values = np.asarray(column.to_numpy(zero_copy_only=False))
        return quiet_nan(values) if values.dtype.kind == "f" else values

    def doubles(self, name: str) -> np.ndarray:
        """A column that is carried along, as float64, so that every format gives the same."""
        column = self.column(name)
        try:
            if pa.types.is_integer(column.type):
                column.cast(pa.float64())
        except pa.ArrowInvalid:
            raise UserError(
                f'{self.file.path}: column "{name}" has whole numbers beyond 2⁵³, which would be '
                "rounded. Leave it out of tagging.keep."
            ) from None
        try:
            return self.numbers(name).astype(np.float64)
        except UserError as error:
            raise UserError(f"tagging.keep and tagging.compare take numbers. {error}") from None

    def identifier(self, name: str) -> pa.Array:
        """A bookkeeping column as int64, so that every format gives the same."""
        column = self.column(name)
        try:
            if is_text(column):
                column = pa.array(self.numbers(name), from_pandas=True)
            elif pa.types.is_floating(column.type):
                column = pc.if_else(pc.is_nan(column), None, column)
            return column.cast(pa.int64())
        except pa.ArrowException:
            raise UserError(
                f'{self.file.path}: column "{name}" must hold whole numbers. Fix or remove it.'
            ) from None

    def _parse(self, text: pa.Array, name: str) -> pa.Array:
        try:
            return self.file.parse_numbers(text, pa.float64())
        except pa.ArrowInvalid:
            value = next(
                value
                for value in text.unique().drop_null().to_pylist()
                if self.file.parse_number(value) is None
            )
            raise UserError(
                f'{self.place(pc.index(text, value).as_py())}: "{value}" in column "{name}" is not '
                f'a number. Write numbers with "{self.file.decimal_mark}" as the decimal mark '
                "throughout and no units or thousands separators; leave missing values empty."
            ) from None


def is_text(column: pa.Array) -> bool:
    return column.type in (pa.string(), pa.large_string(), pa.string_view())


def quoted(values: Sequence[object], most: int = 6) -> str:
    shown = ", ".join(f'"{value}"' for value in values[:most])
    return shown + (f" and {len(values) - most} more" if len(values) > most else "")
