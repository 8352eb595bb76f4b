"""The one pass over event files that `read_events` and `ingest` share."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from quarkring.tagging.events.cut import Cut
from quarkring.tagging.events.features import choose_features
from quarkring.tagging.events.files import EventBatch, EventFile
from quarkring.tagging.events.formats import open_events
from quarkring.tagging.events.labels import Labels


class EventSelection:
    """The features, cut and labels of some files. The first file decides the layout."""

    def __init__(
        self,
        paths: Sequence[Path],
        label: str | None,
        features: Sequence[str] | None,
        drop: Sequence[str],
        cut: str | None,
    ) -> None:
        self.paths = paths
        self.cut = Cut(cut) if cut and cut.strip() else None
        self._cut_columns = self.cut.columns if self.cut else []
        self.features = choose_features(open_events(paths[0]), features, drop)
        self.labels = Labels(label or "", tracks=self.features.layout is not None)

    def open(self, path: Path) -> EventFile:
        """One of the files, checked for the columns of the features and the cut."""
        file = open_events(path)
        self.features.require_of_source(file, self.paths[0])
        file.require(self._cut_columns, "correct tagging.cut")
        return file

    def batches(
        self, file: EventFile, columns: Sequence[str]
    ) -> Iterator[tuple[EventBatch, np.ndarray, np.ndarray]]:
        """Each batch of `columns`, a mask of the rows that pass the cut, and label codes."""
        label = [self.labels.name] if file.has(self.labels.name) else []
        for batch in file.batches([*columns, *label, *self._cut_columns]):
            passes = self.cut(batch) if self.cut else np.ones(len(batch), bool)
            codes = self.labels.encode(batch) if label else np.zeros(len(batch), np.int16)
            yield batch, passes, codes
