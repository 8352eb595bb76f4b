"""A trained model in one file, and tagging with it. See docs/reference/model-format.md."""

import hashlib
import io
import json
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from quarkring.errors import UserError
from quarkring.learn.archive import Arrays, CheckedArchive, Subarchive, prefixed, write_archive
from quarkring.learn.calibration import Calibration
from quarkring.learn.input_summary import InputSummary
from quarkring.learn.padding import float_rows
from quarkring.registry import PACKAGES, model_class

FORMAT_VERSION = 2
HELD_BYTES = 256 << 20  # a larger model stays in its file, and is read an array at a time
NAMED_DIFFERENCES = 5


class SavedModel:
    """`features` names the columns that it needs, and `settings` says how it was trained."""

    def __init__(self, arrays: Arrays) -> None:
        self.features: list[str] = arrays["features"].tolist()
        self.settings: dict[str, Any] = json.loads(arrays["settings"].item())
        self._arrays = arrays
        self._calibration = Calibration.from_state(Subarchive(arrays, "calibration"))
        self._model = model_class(self.settings)(self.settings, self.features, arrays)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds all the arrays, and so does not depend on the file."""
        return SavedModel, (dict(self._arrays),)

    def vote(self, frame: Any) -> np.ndarray:
        """The raw output in [−1, 1], for a DataFrame or for an array in the order of `features`."""
        return self._vote(self._rows(frame))

    def _vote(self, features: np.ndarray) -> np.ndarray:
        return self._model.decision_function(features) if len(features) else np.empty(0)

    def decision_function(self, frame: Any) -> np.ndarray:
        """qr: the vote, calibrated so that ⟨|qr|⟩ = 1 − 2w."""
        return self._calibration(self.vote(frame))

    def tag_read_rows(self, features: np.ndarray) -> np.ndarray:
        """`decision_function`, for rows that a reader of event files has cleaned and checked."""
        return self._calibration(self._vote(features))

    def to_onnx(self, path: str | Path, events: Any = None) -> dict[str, float]:
        """Write a graph from float32 [n, len(features)], raw, to (1 + qr)/2 as [n, 1].

        It is first run with onnxruntime on random events and on any `events` that you give, and
        written only if it agrees with `decision_function`. Returns the size of the differences.
        """
        from quarkring.learn.export.graph import build_graph, check_graph
        from quarkring.learn.export.probes import probing_events

        graph = build_graph(self._model, self._calibration).SerializeToString()
        given = [] if events is None else [self._rows(events)]
        rows = np.concatenate([*given, probing_events(self.features)])
        found = check_graph(graph, rows, self.decision_function(rows))
        try:
            Path(path).write_bytes(graph)
        except OSError as error:
            raise UserError(f"{path} cannot be written: {error.strerror}.") from None
        return found

    def check_inputs(self, frame: Any, source: str = "The sample") -> None:
        """Refuse events that are grossly unlike those of training, if the model has a summary."""
        if not (state := Subarchive(self._arrays, "inputs")):
            return
        found = InputSummary.from_state(state).differences(self._rows(frame), self.features)
        if found:
            more = len(found) - NAMED_DIFFERENCES
            raise UserError(
                f"{source} is unlike the events that the model was trained on: "
                f"{'; '.join(found[:NAMED_DIFFERENCES])}{f'; and {more} more' * (more > 0)}. "
                "Correct the file, or set tagging.check_inputs to false to tag it as it is."
            )

    def _rows(self, frame: Any) -> np.ndarray:
        columns = getattr(frame, "columns", self.features)
        if missing := [name for name in self.features if name not in columns]:
            raise UserError(
                f"The events lack {len(missing)} of the model's {len(self.features)} features, "
                f'such as "{missing[0]}". Read files of its layout with read_events.'
            )
        features = float_rows(frame, self.features)
        if features.shape[1:] != (len(self.features),):
            raise UserError(
                f"Expected rows of {len(self.features)} features, not {features.shape}."
            )
        if np.isinf(features).any():
            raise UserError("The features contain infinity; remove those rows, or make them NaN.")
        return features


def load_model(path: str | Path, trust: bool = False) -> SavedModel:
    """The model in a `model.npz`, which is checked whole. Loading runs no code from the file.

    A model on your own Gaussian states runs the Python file that it names, and so needs `trust`.
    """
    try:
        file = io.FileIO(path)
    except OSError as error:
        raise UserError(f"{path} cannot be opened: {error.strerror}. Check the path.") from None
    with _reading(path):
        archive = CheckedArchive(file)
        version = int(archive["format_version"])
    if version > FORMAT_VERSION:
        raise UserError(
            f"{path} is in format {version} and this quarkring reads up to {FORMAT_VERSION}; "
            "upgrade quarkring."
        )
    with _reading(path):
        arrays = dict(archive) if archive.nbytes <= HELD_BYTES else _InFile(archive, path)
        has_checksum = version != 1
        if has_checksum:
            _check_checksum(arrays if isinstance(arrays, dict) else archive)
        settings = json.loads(arrays["settings"].item())
        is_known = (kind := settings["type"]) in PACKAGES
        function = is_known and model_class(settings).user_function(settings)
    if not is_known:
        raise UserError(f"{path} has a model of type {kind!r}; upgrade quarkring.")
    if function and not trust:
        raise UserError(
            f"{path} calls {function}, and so runs that file. If you trust it, load the model with "
            "load_model(path, trust=True), or train it with a config that names that function."
        )
    with _reading(path):
        model = SavedModel(arrays)
        if not has_checksum:
            _check_by_use(model, arrays)
    return model


@contextmanager
def _reading(path: str | Path) -> Iterator[None]:
    # Damage surfaces as almost any exception, from whichever decoder meets it first.
    try:
        yield
    except ImportError:
        raise
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        cause = " ".join(cause.split())[:200] or type(error).__name__
        raise UserError(
            f"{path} is not a whole quarkring model ({cause}). "
            "Copy it again from results/tagging/<model>/model.npz."
        ) from None


class _InFile(Arrays):
    """The arrays of a large model. Their CRCs show if the file is overwritten in place."""

    def __init__(self, archive: CheckedArchive, path: str | Path) -> None:
        self._archive, self._path = archive, path

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._archive:
            raise KeyError(name)
        try:
            return self._archive[name]
        except Exception as error:
            raise UserError(
                f"{self._path} is damaged, or has been overwritten since it was loaded. "
                "Load it again."
            ) from error

    def __iter__(self) -> Iterator[str]:
        return iter(self._archive)

    def __len__(self) -> int:
        return len(self._archive)


def _digest(name: str, array: np.ndarray) -> bytes:
    digest = hashlib.sha256(f"{name} {array.dtype.str} {array.shape}".encode())
    digest.update(array.tobytes())
    return digest.digest()


def _checksum(digests: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()


def _check_checksum(arrays: Arrays) -> None:
    digests = (_digest(name, arrays[name]) for name in arrays if name != "checksum")
    if arrays["checksum"].item() != _checksum(digests):
        raise ValueError("its arrays have changed since it was saved")


def _check_by_use(model: SavedModel, arrays: Arrays) -> None:
    """For format 1, which has no checksum."""
    for name, array in arrays.items():
        if array.dtype.kind == "f" and name != "loss_curve" and np.isnan(array).any():
            raise ValueError(f"{name} holds NaN")
    members = {name.split("/")[1] for name in arrays if name.startswith("member/")}
    if model.settings["type"] == "ensemble" and len(members) != model.settings["members"]:
        raise ValueError(f"it has {len(members)} of {model.settings['members']} members")
    with warnings.catch_warnings(action="ignore"):
        qr = model.decision_function(np.full((1, len(model.features)), 0.5))
    if qr.shape != (1,) or not np.isfinite(qr).all():
        raise ValueError("it gives no tag for a test event")


def save_model(
    path: str | Path,
    settings: Mapping[str, Any],
    features: Sequence[str],
    inputs: InputSummary,
    calibration: Calibration,
    arrays: Iterable[tuple[str, np.ndarray]],
) -> None:
    header = {
        "format_version": np.array(FORMAT_VERSION),
        "settings": np.array(json.dumps(settings, sort_keys=True)),
        "features": np.array(features),
    }
    header |= prefixed("inputs", inputs.state()) | prefixed("calibration", calibration.state())

    def with_checksum() -> Iterator[tuple[str, np.ndarray]]:
        digests = []
        for name, array in chain(header.items(), arrays):
            digests.append(_digest(name, np.asarray(array)))
            yield name, array
        yield "checksum", np.array(_checksum(digests))

    write_archive(path, with_checksum())
