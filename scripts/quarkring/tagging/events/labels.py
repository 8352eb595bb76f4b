"""From the values of a label column to +1 and −1, decided once for all files."""

import math
import unicodedata
from dataclasses import dataclass

import numpy as np

from quarkring.errors import UserError
from quarkring.tagging.events.files import EventBatch, quoted
from quarkring.tagging.events.layouts import LABEL, name_key

MOST_VALUES = 1000
MISSING = "label is missing"
UNMATCHED = "label is 0 (no matched B)"
CONTAMINATED = "label is ±2 (contaminated tag side)"

Value = float | str | None


@dataclass(frozen=True)
class Convention:
    words: str
    meanings: list[int | str]
    """For each code, +1, −1, or the reason why its rows have no flavour."""

    def signs(self, codes: np.ndarray) -> np.ndarray:
        """+1, −1, or 0 for rows with no flavour."""
        table = [meaning if isinstance(meaning, int) else 0 for meaning in self.meanings]
        return np.array(table, np.int8)[codes]


class Labels:
    """Gives each distinct value a small code as batches pass, and in the end a meaning."""

    def __init__(self, name: str, tracks: bool) -> None:
        self.name = name
        self.tracks = tracks
        self._codes: dict[Value, int] = {None: 0}
        self._first_seen: dict[Value, str] = {}

    def encode(self, batch: EventBatch) -> np.ndarray:
        column = batch.column(self.name)
        if column.type.num_fields:
            batch.numbers(self.name)  # refuses lists and records by name
        encoded = column.dictionary_encode(null_encoding="encode")
        indices = encoded.indices.to_numpy()
        codes = []
        for index, written in enumerate(encoded.dictionary.to_pylist()):
            value = _value(written, batch)
            if value not in self._codes:
                if len(self._codes) > MOST_VALUES:
                    raise UserError(
                        f'{batch.file.path}: column "{self.name}" has over {MOST_VALUES} different '
                        "values. Set tagging.label to a column with two."
                    )
                self._codes[value] = len(self._codes)
                self._first_seen[value] = batch.place(np.argmax(indices == index))
            codes.append(self._codes[value])
        return np.array(codes, np.int16)[indices]

    def convention(self, selected: np.ndarray) -> Convention:
        """`selected` are the codes that pass the cut, which may pick two classes out of more."""
        values = [value for value in self._codes if value is not None]
        raw = any(isinstance(value, float) and value < 0 for value in values)
        unexpected = [value for value in values if value not in (-2, -1, 0, 1, 2)]
        named = name_key(self.name) == name_key(LABEL)
        if not unexpected and (named or (self.tracks and raw)):
            return self._raw() if raw else self._prepared()
        text = [value for value in values if isinstance(value, str)]
        if self.tracks and (named or text):
            value = (text or unexpected)[0]
            raise UserError(
                f'{self._first_seen[value]}: "{self.name}" is "{_shown(value)}". Write +1 for B0 '
                "and -1 (or 0 throughout) for anti-B0, or set tagging.label to such a column."
            )
        counts = np.bincount(selected, minlength=len(self._codes))
        return self._two_classes([value for value in values if counts[self._codes[value]]])

    def _raw(self) -> Convention:
        return self._convention(
            "raw: +1 is B0, -1 is anti-B0",
            {1: 1, -1: -1, 0: UNMATCHED, 2: CONTAMINATED, -2: CONTAMINATED},
        )

    def _prepared(self) -> Convention:
        if 2 in self._codes:
            raise UserError(
                f'{self._first_seen[2]}: "{self.name}" is 2, as in raw labels, yet no label is '
                "negative, so 0 could be anti-B0 or an unmatched B. Add the files with anti-B0 "
                "events, or remove the rows labelled 2."
            )
        return self._convention("prepared: 1 is B0, 0 is anti-B0", {1: 1, 0: -1})

    def _two_classes(self, classes: list[float | str]) -> Convention:
        classes.sort(key=lambda value: (isinstance(value, str), value))
        if len(classes) > 2:
            raise UserError(
                f'Column "{self.name}" has {len(classes)} classes, not two: '
                f"{quoted([_shown(value) for value in classes])} (the last in "
                f"{self._first_seen[classes[-1]]}). Choose two with tagging.cut, "
                "or set tagging.label."
            )
        signs: dict[Value, int | str] = dict(zip(reversed(classes), (1, -1), strict=False))
        words = ", ".join(f'"{_shown(value)}" is {sign:+}' for value, sign in signs.items())
        return self._convention(f"two classes: {words}", signs)

    def _convention(self, words: str, meanings: dict[Value, int | str]) -> Convention:
        return Convention(words, [meanings.get(value, MISSING) for value in self._codes])


def _value(written: object, batch: EventBatch) -> Value:
    """1, 1.0, "1" and True are one value, whichever the format made of it."""
    if written is None:
        return None
    if isinstance(written, int | float):
        number: float | None = float(written)
    else:
        number = batch.file.parse_number(str(written))
    if number is None:
        return unicodedata.normalize("NFC", str(written).strip())
    return None if math.isnan(number) else number


def _shown(value: Value) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)
