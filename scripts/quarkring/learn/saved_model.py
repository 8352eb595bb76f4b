"""A trained model in one file, and tagging with it. docs/saved-models.md gives the format."""

import json
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from quarkring.errors import UserError
from quarkring.learn.archive import Subarchive, prefixed, read_archive, write_archive
from quarkring.learn.calibration import Calibration
from quarkring.registry import PACKAGES, model_class

FORMAT_VERSION = 1


class SavedModel:
    """`features` names the columns that it needs, and `settings` says how it was trained."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.features: list[str] = arrays["features"].tolist()
        self.settings: dict[str, Any] = json.loads(arrays["settings"].item())
        if self.settings["type"] not in PACKAGES:
            raise UserError(f"Models of type {self.settings['type']!r} need a newer quarkring.")
        self._calibration = Calibration.from_state(Subarchive(arrays, "calibration"))
        self._model = model_class(self.settings)(self.settings, self.features, arrays)

    def vote(self, frame: Any) -> np.ndarray:
        """The raw output in [−1, 1], for a DataFrame or for an array in the order of `features`."""
        if hasattr(frame, "columns"):
            if missing := [name for name in self.features if name not in frame.columns]:
                raise UserError(
                    f"The events lack {len(missing)} of the model's {len(self.features)} features, "
                    f'such as "{missing[0]}". Read files of its layout with read_events.'
                )
            frame = frame[self.features].to_numpy(np.float32, na_value=np.nan)
        features = np.asarray(frame, np.float32)
        if features.shape[1:] != (len(self.features),):
            raise UserError(
                f"Expected rows of {len(self.features)} features, not {features.shape}."
            )
        if np.isinf(features).any():
            raise UserError("The features contain infinity; remove those rows, or make them NaN.")
        return self._model.decision_function(features) if len(features) else np.empty(0)

    def decision_function(self, frame: Any) -> np.ndarray:
        """qr: the vote, calibrated so that ⟨|qr|⟩ = 1 − 2w."""
        return self._calibration(self.vote(frame))


def load_model(path: str | Path) -> SavedModel:
    """The model in a `model.npz`. Loading runs no code from the file."""
    arrays = read_archive(path) if zipfile.is_zipfile(Path(path).resolve(strict=True)) else {}
    if "format_version" not in arrays:
        raise UserError(
            f"{path} is not a whole quarkring model; give results/tagging/<model>/model.npz."
        )
    if (version := int(arrays["format_version"])) > FORMAT_VERSION:
        raise UserError(
            f"{path} is in format {version} and this quarkring reads up to {FORMAT_VERSION}; "
            "upgrade quarkring."
        )
    return SavedModel(arrays)


def save_model(
    path: str | Path,
    settings: Mapping[str, Any],
    features: Sequence[str],
    calibration: Calibration,
    arrays: Iterable[tuple[str, np.ndarray]],
) -> None:
    header = {
        "format_version": np.array(FORMAT_VERSION),
        "settings": np.array(json.dumps(settings, sort_keys=True)),
        "features": np.array(features),
    } | prefixed("calibration", calibration.state())
    write_archive(path, chain(header.items(), arrays))
