"""The columns of a plain table that `features: all`, or a pattern such as `mean *`, stands for."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from quarkring.errors import UserError
from quarkring.tagging.events.files import EventBatch, EventFile, is_text, quoted
from quarkring.tagging.events.layouts import IDENTIFIERS, WEIGHT, name_key

# A file sorted by class has its labels in its row numbers.
_ROW_NUMBER = re.compile(r"|unnamed:\d+|index|level_0|row|rownames?|id|.*[_.]id")
TEXT_SAMPLE = 200


def expand_patterns(
    file: EventFile, features: Sequence[str], reserved: Sequence[str]
) -> tuple[list[str], dict[str, str]]:
    """The features, and the reason for each column that a pattern matches and that is left out."""
    patterns = {
        entry: "*" if entry.strip().lower() == "all" else name_key(entry)
        for entry in features
        if not file.has(entry) and (entry.strip().lower() == "all" or set(entry) & set("*?["))
    }
    if not patterns:
        return list(features), {}
    taken = set(map(name_key, [*reserved, *IDENTIFIERS, WEIGHT, *set(features) - set(patterns)]))
    free = [column for column in file.columns if name_key(column) not in taken]
    matched = {
        entry: [column for column in free if fnmatchcase(name_key(column), pattern)]
        for entry, pattern in patterns.items()
    }
    wanted = list(dict.fromkeys(column for own in matched.values() for column in own))
    numbering = [column for column in wanted if _ROW_NUMBER.fullmatch(name_key(column))]
    left_out = dict.fromkeys(numbering, "it identifies the row")
    if checked := [column for column in wanted if column not in left_out]:
        first = next(file.batches(checked))
        left_out |= {c: "it holds no numbers" for c in checked if not _has_numbers(first, c)}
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


def _has_numbers(batch: EventBatch, name: str) -> bool:
    """A column of numbers with some text in it counts, so that reading it names the bad cell."""
    if is_text(column := batch.column(name)):
        cells = column.unique().drop_null()[:TEXT_SAMPLE].to_pylist()
        numbers = [batch.file.parse_number(cell) for cell in cells]
        return sum(n is not None and not np.isnan(n) for n in numbers) >= max(
            numbers.count(None), 1
        )
    try:
        batch.numbers(name)
    except UserError:
        return False
    return True
