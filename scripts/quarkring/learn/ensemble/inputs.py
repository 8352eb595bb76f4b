"""From a dataset's features to the rows that an ensemble's kernel sees."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, Self

import numpy as np

from quarkring.learn.archive import Arrays
from quarkring.learn.dataset import Dataset
from quarkring.learn.ensemble.kernels import TRACK_ENCODING, kernel_module, make_kernel
from quarkring.learn.preprocessing import FIT_ROWS, Preprocessing
from quarkring.quantum.relevance import MOST_ROWS

TRACKS_PER_EVENT = "sets/tracks_per_event"  # in the state of a kernel on sets


@dataclass(frozen=True)
class KernelInputs:
    """With an `encoding` of tracks, a row has a slot for each. `sets` projects each track alone."""

    projection: Preprocessing
    encoding: Any = None
    sets: bool = False

    @classmethod
    def from_state(cls, names: Sequence[str], state: Arrays) -> Self:
        encoding = None
        if "encoding/quantities" in state:
            encoding = import_module(TRACK_ENCODING).TrackEncoding.from_state(names, state)
        return cls(Preprocessing.from_state(state), encoding, TRACKS_PER_EVENT in state)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        if self.encoding is None:
            return self.projection(features)
        if self.sets:
            return np.asarray(self.encoding.in_slots(features, self.projection))
        return self.projection(self.encoding.in_slots(features))


def fit_inputs(dataset: Dataset, settings: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """The part of an ensemble's state that all its members share.

    A trained scale takes its labels from the first `events` training rows, which are the model's.
    """
    rows, sets = dataset.rows("train", 0, FIT_ROWS), settings["kernel"].get("sets")
    state, encoding, sample = dict[str, np.ndarray](), None, rows.features
    if settings["use_tracks"]:
        kind = import_module(TRACK_ENCODING).TrackEncoding
        encoding = kind.fit(dataset.names, sample, charge=bool(sets and not sets["signed"]))
        sample = encoding(sample).values if sets else encoding.in_slots(sample)
        state |= encoding.state()
        state |= {TRACKS_PER_EVENT: np.array(len(sample) / len(rows))} if sets else {}
    projection = Preprocessing.standard(sample, settings["pca"], dataset.names)
    if settings["source"]:
        module = import_module(kernel_module(settings["kernel"]))
        state["circuit"] = module.build(settings["source"], projection.width)
    if settings["scale"] == "trained":
        rows = dataset.rows("train", 0, min(settings["events"], MOST_ROWS))
    kernel = make_kernel(settings["kernel"] | {"scale": settings["scale"]}, state)
    seen = KernelInputs(projection, encoding, bool(sets))(rows.features)
    kernel = kernel.fitted(seen, rows.label, rows.weight, settings["median"], shuffle=False)
    scale = np.array(kernel.kernel.scale if sets else kernel.scale)
    if sets and sets["landmarks"]:
        state["sets/landmarks"] = (kernel.landmarks * scale).astype(np.float32)
    return replace(projection, scale=scale).state() | state
