"""From the values of a label column to +1 and −1.

The label 0 is an unmatched B in basf2's raw files and an anti-B⁰ in its prepared ones, so what it
means is decided from the values that each file holds.
"""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from quarkring.errors import UserError, check_choice
from quarkring.tagging.events.files import EventBatch, quoted
from quarkring.tagging.events.layouts import LABEL, name_key

MOST_VALUES = 1000
ONE_CLASS_ROWS = 30  # a smaller file may hold one flavour by chance
MISSING = "label is missing"
UNMATCHED = "label is 0 (no matched B)"
CONTAMINATED = "label is ±2 (contaminated tag side)"

Value = float | str | None
LabelConvention = str | Sequence[float | str]
"""auto, raw or prepared; or the value that is −1 and the value that is +1."""

_RAW: dict[Value, int | str] = {1: 1, -1: -1, 0: UNMATCHED, 2: CONTAMINATED, -2: CONTAMINATED}
_RAW_WORDS = "raw: +1 is B0, -1 is anti-B0"
_PREPARED_WORDS = "prepared: 1 is B0, 0 is anti-B0"
_KEY = "tagging.label_convention"
_BOOLEANS = {"true": 1, "false": 0}


@dataclass(frozen=True)
class Convention:
    words: str
    meanings: list[int | str]
    """For each code, +1, −1, or the reason why its rows have no flavour."""
    classes: tuple[str, str] = ("anti-B0", "B0")
    """The names of −1 and +1."""

    def signs(self, codes: np.ndarray) -> np.ndarray:
        """+1, −1, or 0 for rows with no flavour."""
        table = [meaning if isinstance(meaning, int) else 0 for meaning in self.meanings]
        return np.array(table, np.int8)[codes]


class Labels:
    """Gives each value of each file a small code as batches pass, and in the end a meaning."""

    def __init__(self, name: str, tracks: bool, stated: LabelConvention = "auto") -> None:
        if isinstance(stated, str) or not isinstance(stated, Collection):
            check_choice(_KEY, stated, ("auto", "raw", "prepared"))
        elif len(stated) != 2 or len({_value(each, _number) for each in stated} - {None}) != 2:
            raise UserError(f"{_KEY} is {stated!r}; give two labels: that of -1, then that of +1.")
        self.name, self.tracks, self.stated = name, tracks, stated
        self._codes: dict[tuple[str | None, Value], int] = {(None, None): 0}
        self._in_file: dict[str, set[Value]] = defaultdict(set)
        self._first_seen: dict[Value, str] = {}
        self._booleans: dict[Value, str] = {}  # "true" for 1 and "false" for 0, if so written
        self._numbered: set[str] = set()  # files with event numbers, which basf2's prepared lack

    def encode(self, batch: EventBatch) -> np.ndarray:
        column, path = batch.column(self.name), batch.file.source
        if column.type.num_fields:
            batch.numbers(self.name)  # refuses lists and records by name
        if batch.file.has("__event__"):
            self._numbered.add(path)
        encoded = column.dictionary_encode(null_encoding="encode")
        indices = encoded.indices.to_numpy()
        codes = []
        for index, written in enumerate(encoded.dictionary.to_pylist()):
            value = _value(written, batch.file.parse_number)
            if value is not None:
                self._in_file[path].add(value)
                if value not in self._first_seen:
                    self._first_seen[value] = batch.place(np.argmax(indices == index))
                    if (word := str(written).strip().lower()) in _BOOLEANS:
                        self._booleans[value] = word
            if len(self._first_seen) > MOST_VALUES:
                raise UserError(
                    f'{path}: column "{self.name}" has over {MOST_VALUES} different values. '
                    "Set tagging.label to a column with two."
                )
            codes.append(self._codes.setdefault((path, value), len(self._codes)))
        return np.array(codes, np.int32)[indices]

    def convention(self, selected: np.ndarray) -> Convention:
        """`selected` are the codes that pass the cut, which may pick two classes out of more."""
        counts = np.bincount(selected, minlength=len(self._codes))
        passing = {value for (_, value), code in self._codes.items() if counts[code]}
        classes = [value for value in self._first_seen if value in passing]
        if not isinstance(self.stated, str):
            pair = [_value(each, _number) for each in self.stated]
            self._allow_only(pair, classes, f"Leave out such rows with tagging.cut, or fix {_KEY}")
            return self._two_classes(dict(zip(reversed(pair), (1, -1), strict=True)))
        values = list(self._first_seen)
        is_basf2s = set(values) <= _RAW.keys()
        named = name_key(self.name) == name_key(LABEL)
        if self.stated != "auto" or (is_basf2s and (named or (self.tracks and _signed(values)))):
            self._allow_only(list(_RAW), values, f"Correct tagging.label or {_KEY}")
            return self._of_basf2(counts)
        if self.tracks and (named or any(isinstance(value, str) for value in values)):
            remedy = (
                "Write +1 for B0 and -1 (or 0 throughout) for anti-B0, set tagging.label to such "
                f"a column, or set {_KEY} to the labels of anti-B0 and B0"
            )
            self._allow_only(list(_RAW), sorted(values, key=_order, reverse=True), remedy)
        return self._two_classes(self._signs_by_order(sorted(classes, key=_order)))

    def _allow_only(self, allowed: list[Value], values: list[Value], remedy: str) -> None:
        for value in values:
            if value not in allowed:
                place, shown = self._first_seen[value], self._shown(value)
                raise UserError(f'{place}: "{self.name}" is "{shown}". {remedy}.')

    def _of_basf2(self, counts: np.ndarray) -> Convention:
        is_raw = self.stated == "raw" or (self.stated == "auto" and self._all_unmatched(counts))
        prepared = set() if is_raw else self._prepared_files()
        words = _PREPARED_WORDS if prepared else _RAW_WORDS
        if prepared and len(prepared) < len(self._in_file):
            words += f" in {len(prepared):,} of the files; the others are {_RAW_WORDS}"
        meanings = [
            -1 if value == 0 and path in prepared else _RAW.get(value, MISSING)
            for path, value in self._codes
        ]
        return Convention(words, meanings)

    def _all_unmatched(self, counts: np.ndarray) -> bool:
        """Whether the files are basf2's ntuples of data or background, which hold only 0.

        Beside a file of only 1, such a file is the other half of a prepared sample.
        """
        held = self._in_file
        zeros = [path for path in held if held[path] == {0} and path in self._numbered]
        if set(self._first_seen) != {0, 1}:
            return bool(zeros) and set(self._first_seen) == {0}
        large = [path for path in zeros if counts[self._codes[path, 0]] >= ONE_CLASS_ROWS]
        if large and {1} not in held.values():
            both = next(path for path in held if 1 in held[path])
            raise UserError(
                f'{both} has the labels 0 and 1 in "{self.name}", and {large[0]} has only 0, which '
                f"could be anti-B0 or an unmatched B. Set {_KEY} to prepared if it is anti-B0; "
                "otherwise leave that file out."
            )
        return False

    def _prepared_files(self) -> set[str]:
        """The files in which 0 is an anti-B⁰."""
        signed = {path: values for path, values in self._in_file.items() if _signed(values)}
        unsigned = {path: values for path, values in self._in_file.items() if path not in signed}
        if self.stated == "prepared" or not signed:
            for path, values in unsigned.items():
                if 2 in values:
                    raise UserError(
                        f'{path}: "{self.name}" is 2 in some rows, as in raw labels, yet never '
                        "negative, so 0 could be anti-B0 or an unmatched B. "
                        f"If it is unmatched, set {_KEY} to raw; otherwise remove those rows."
                    )
            return set(unsigned)
        # Raw files may be split by flavour, or hold only unmatched events. But where one has both
        # flavours, others that hold just 0 and 1 between them may well be prepared.
        both = [path for path, values in signed.items() if 1 in values]
        doubtful = {path: values for path, values in unsigned.items() if 2 not in values}
        if both and set().union(*doubtful.values()) == {0, 1}:
            path = next(path for path, values in doubtful.items() if 0 in values)
            raise UserError(
                f'{both[0]} has the labels +1 and -1 in "{self.name}", and {path} has 0 and no -1, '
                f"so its 0 could be anti-B0 or an unmatched B. Set {_KEY} to prepared if it is "
                "anti-B0, or to raw if it is unmatched."
            )
        return set()

    def _signs_by_order(self, classes: list[Value]) -> dict[Value, int]:
        """The greater of two classes is +1. One alone must show by itself which it is."""
        if len(classes) > 2:
            raise UserError(
                f'Column "{self.name}" has {len(classes)} classes, not two: '
                f"{quoted([self._shown(value) for value in classes])} (the last in "
                f"{self._first_seen[classes[-1]]}). Choose two with tagging.cut, "
                f"or set tagging.label or {_KEY}."
            )
        if classes == [-1, 0]:
            raise UserError(
                f'{self._first_seen[0]}: "{self.name}" is 0, and elsewhere -1 and never +1, so 0 '
                f"could be either class or an unmatched B. Set {_KEY} to raw if it is unmatched, "
                "or to [-1, 0] if it is the class +1."
            )
        if len(classes) != 1:
            return dict(zip(reversed(classes), (1, -1), strict=False))
        [value], before_cut = classes, sorted(self._first_seen, key=_order)
        if len(before_cut) == 2:
            return self._signs_by_order(before_cut)
        if value in (1, -1) or before_cut == [0]:
            return {value: 1 if value == 1 else -1}
        place, shown = self._first_seen[value], self._shown(value)
        raise UserError(
            f'{place}: "{self.name}" has only one class, "{shown}", '
            f"which could be +1 or -1. Add events of the other class, or set {_KEY} to both "
            "labels, that of -1 first."
        )

    def _two_classes(self, signs: dict[Value, int]) -> Convention:
        words = ", ".join(f'"{self._shown(value)}" is {sign:+}' for value, sign in signs.items())
        meanings = [signs.get(value, MISSING) for _, value in self._codes]
        names = {sign: self._shown(value) for value, sign in signs.items()}
        return Convention(f"two classes: {words}", meanings, (names.get(-1, ""), names.get(1, "")))

    def _shown(self, value: Value) -> str:
        if value in self._booleans:
            return self._booleans[value]
        return f"{value:.12g}" if isinstance(value, float) else str(value)


def _signed(values: Iterable[Value]) -> bool:
    return any(isinstance(value, float) and value < 0 for value in values)


def _order(value: Value) -> tuple[bool, Any]:
    return isinstance(value, str), value


def _number(text: str) -> float | None:
    """A label as a user states it, which the command line gives as text."""
    try:
        return float(_BOOLEANS.get(text.strip().lower(), text))
    except ValueError:
        return None


def _value(written: object, parse_number: Callable[[str], float | None]) -> Value:
    """1, 1.0, "1" and True are one value, whichever the format made of it."""
    if written is None:
        return None
    number = float(written) if isinstance(written, int | float) else parse_number(str(written))
    if number is None:
        return unicodedata.normalize("NFC", str(written).strip())
    return None if math.isnan(number) else number
