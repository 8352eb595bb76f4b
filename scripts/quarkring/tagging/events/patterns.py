"""The columns of a plain table that `features: all`, or a pattern such as `mean *`, stands for."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from quarkring.errors import UserError
from quarkring.paths import is_pattern
from quarkring.tagging.events.files import EventBatch, EventFile, is_text, quoted
from quarkring.tagging.events.layouts import IDENTIFIERS, WEIGHT, name_key

# A file sorted by class has its labels in its row numbers.
_ROW_NUMBER = re.compile(
    r"(?i:|unnamed: ?\d+|index|level_0|row|rownames?|id|.*[-_. ]id)|.*[a-z](Id|ID)"
)
IDENTIFIES, NO_VALUES = "it identifies the row", "it holds no values"
TEXT_SAMPLE, FEWEST_COUNTED = 200, 20


def expand_patterns(
    file: EventFile, features: Sequence[str], reserved: Sequence[str]
) -> tuple[list[str], dict[str, str]]:
    """The features, and the reason for each column that a pattern matches and that is left out."""
    patterns = {
        entry: "*" if entry.strip().lower() == "all" else name_key(entry)
        for entry in features
        if not file.has(entry) and is_pattern(entry)
    }
    if not patterns:
        return list(features), {}
    taken = set(map(name_key, [*reserved, *IDENTIFIERS, WEIGHT, *set(features) - set(patterns)]))
    free = [column for column in file.columns if name_key(column) not in taken]
    matched = {entry: _matching(free, pattern) for entry, pattern in patterns.items()}
    wanted = list(dict.fromkeys(column for own in matched.values() for column in own))
    left_out = _left_out(file, wanted)
    names: list[str] = []
    for entry in features:
        if not (
            own := [column for column in matched.get(entry, [entry]) if column not in left_out]
        ):
            raise UserError(
                f'tagging.features: "{entry}" matches no column of numbers in {file.path}, which '
                f"has {quoted(file.columns, most=30)}."
            )
        names += [column for column in own if entry not in matched or column not in names]
    return names, left_out


def _matching(columns: Sequence[str], pattern: str) -> list[str]:
    """Square brackets are first taken as they stand, since they often hold a unit."""
    literal, usual = (
        [column for column in columns if fnmatchcase(name_key(column), each)]
        for each in (pattern.replace("[", "[[]"), pattern)
    )
    return literal or usual


def _left_out(file: EventFile, columns: Sequence[str]) -> dict[str, str]:
    """Each column is judged by the first batch in which it has a value."""
    reasons: dict[str, str | None] = dict.fromkeys(columns, NO_VALUES)
    for batch in file.batches(columns) if columns else ():
        reasons |= {name: _reason(batch, name) for name in columns if reasons[name] == NO_VALUES}
        if NO_VALUES not in reasons.values():
            break
    return {name: reason for name, reason in reasons.items() if reason}


def _reason(batch: EventBatch, name: str) -> str | None:
    """A column of numbers with some text in it is kept, so that reading it names the bad cell."""
    named = _ROW_NUMBER.fullmatch(name.strip())
    try:
        numbers = batch.numbers(name)
    except UserError:
        if named:
            return IDENTIFIES
        column = batch.column(name)
        cells = column.unique().drop_null()[:TEXT_SAMPLE].to_pylist() if is_text(column) else []
        found = [batch.file.parse_number(cell) for cell in cells]
        count = sum(number is not None and not np.isnan(number) for number in found)
        return None if count >= max(found.count(None), 1) else "it holds no numbers"
    if not len(known := numbers[~np.isnan(numbers)]):
        return NO_VALUES
    counts_rows = len(numbers) >= FEWEST_COUNTED and (np.diff(numbers) == 1).all()
    # A name such as kaonID or muon_id may also be that of a probability.
    return IDENTIFIES if counts_rows or (named and (known == known.round()).all()) else None
