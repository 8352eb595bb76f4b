"""The CSV tables of results, in which users' names stay text."""

import re
from pathlib import Path

import pandas as pd

# These are text, whatever they look like.
NAMES = (
    "model",
    "line",
    "other",
    "dataset",
    "lattice",
    "group",
    "location",
    "element",
    "family",
    "feature",
    "parameter",
    "fault",
    "warning",
)
# A spreadsheet takes a cell that starts with one of these for a formula, unless a quote leads.
_FORMULA = re.compile(r"^(?='*[=+\-@\t\r])")
_QUOTED = re.compile(r"^'(?='*[=+\-@\t\r])")


def _renamed(table: pd.DataFrame, pattern: re.Pattern[str], replacement: str) -> pd.DataFrame:
    def rename(cell: object) -> object:
        return pattern.sub(replacement, cell) if isinstance(cell, str) else cell

    texts = table.select_dtypes(exclude=["number", "bool"]).items()
    return table.assign(
        **{name: pd.Series(map(rename, cells), cells.index, cells.dtype) for name, cells in texts}
    )


def write_table(path: str | Path, table: pd.DataFrame) -> None:
    _renamed(table, _FORMULA, "'").to_csv(path, index=False)


def read_table(path: str | Path) -> pd.DataFrame:
    numbers = pd.read_csv(path, nrows=0).columns.difference(list(NAMES))
    missing = dict.fromkeys(numbers, "")  # a model may be called NA
    table = pd.read_csv(
        path, dtype=dict.fromkeys(NAMES, str), keep_default_na=False, na_values=missing
    )
    return _renamed(table, _QUOTED, "")
