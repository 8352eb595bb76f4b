"""The one pass over event files that `read_events` and `ingest` share."""

from collections.abc import Iterator, Sequence
from numbers import Real

import numpy as np

from quarkring.errors import UserError
from quarkring.tagging.events.expressions import Cut, Weight
from quarkring.tagging.events.features import choose_features, layout_of
from quarkring.tagging.events.files import EventBatch, EventFile
from quarkring.tagging.events.formats import open_events
from quarkring.tagging.events.labels import LabelConvention, Labels
from quarkring.tagging.events.layouts import LABEL


def _columns(file: EventFile, text: str) -> list[str]:
    try:
        return [text] if file.has(text) else Weight(text).columns
    except UserError:  # which is reported where the expression is used
        return []


class EventSelection:
    """The features, cut and labels of some files. The first with rows decides the layout."""

    def __init__(
        self,
        paths: Sequence[str],
        label: str | None,
        features: Sequence[str] | None,
        drop: Sequence[str],
        cut: str | None,
        label_convention: LabelConvention,
        mask_value: float | None,
        reserved: Sequence[str] = (),
        variables: Sequence[str] = (),
    ) -> None:
        """`reserved` are columns, or expressions of them, that patterns of features leave out."""
        if not isinstance(mask_value, Real | None):
            raise UserError(f"mask_value is {mask_value!r}; give one number, such as -999.")
        features = [features] if isinstance(features, str) else features
        drop = [drop] if isinstance(drop, str) else drop
        self.paths = paths
        self.cut = Cut(cut) if cut and cut.strip() else None
        self._cut_columns = self.cut.columns if self.cut else []
        self._label = label or LABEL
        first = next((file for file in map(self._open, paths) if not file.is_empty), None)
        if first is None:
            others = f", nor have the {len(paths) - 1:,} other files" if paths[1:] else ""
            raise UserError(f"{paths[0]} has no rows{others}. Give files that hold events.")
        self._first = first.source
        taken = [self._label, *(name for each in reserved for name in _columns(first, each))]
        self.features = choose_features(first, features, drop, mask_value, taken, variables)
        self.labels = Labels(label or "", self.features.layout is not None, label_convention)

    def _open(self, path: str) -> EventFile:
        file = open_events(path)
        if layout_of(file):
            file.keep_empty_rows(unless_labelled=self._label)
        return file

    def open(self, path: str) -> EventFile:
        """One of the files, checked for the columns of the features and the cut if it has rows."""
        file = self._open(path)
        if not file.is_empty:
            self.features.require_of_source(file, self._first)
            file.require(self._cut_columns, "correct tagging.cut")
        return file

    def batches(
        self, file: EventFile, columns: Sequence[str]
    ) -> Iterator[tuple[EventBatch, np.ndarray, np.ndarray]]:
        """Each batch of `columns`, a mask of the rows that pass the cut, and label codes."""
        label = [self.labels.name] if file.has(self.labels.name) else []
        for batch in file.batches([*columns, *label, *self._cut_columns]):
            passes = self.cut(batch) if self.cut else np.ones(len(batch), bool)
            codes = self.labels.encode(batch) if label else np.zeros(len(batch), np.int32)
            yield batch, passes, codes
