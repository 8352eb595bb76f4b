"""Reading the files of a control sample."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from quarkring.errors import UserError
from quarkring.tagging.control.spec import SIGNAL_PREFIX, TRUTH, USUAL_COLUMNS, ControlSpec
from quarkring.tagging.events.expressions import Cut, Weight
from quarkring.tagging.events.features import model_features
from quarkring.tagging.events.files import EventBatch, EventFile
from quarkring.tagging.events.formats import open_events
from quarkring.tagging.events.row_index import Numbering

COMPARED = "compare/"  # begins the columns of other taggers
Column = tuple[list[str], Callable[[EventBatch], np.ndarray]]  # what it needs, and how it follows


class _ControlCut(Cut):
    key = "tagging.control.cut"


class _ControlColumn(Weight):
    key = "tagging.control"


def read_control(
    features_path: Path,
    paths: Sequence[str],
    spec: ControlSpec,
    names: Sequence[str],
    compare: Sequence[str],
    mask_value: float | None,
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The columns of the fit for the rows that pass the cut, and what was read.

    Their features are written to `features_path`, as float32.
    """
    files = [file for file in map(open_events, dict.fromkeys(paths)) if not file.is_empty]
    if not files:
        raise UserError("tagging.control.events has no rows. Give files that hold events.")
    wanted = _wanted(spec, files)
    cut = _ControlCut(spec.cut) if spec.cut and spec.cut.strip() else None
    tables, passed, numbering = [], [], Numbering()
    with features_path.open("wb") as written:
        for file in files:
            file.keep_empty_rows(unless_labelled=spec.signal_flavour)
            features, needed = model_features(file, names, mask_value), cut.columns if cut else []
            features.require(file, "a control sample needs the features of the training events")
            file.require(needed, "correct tagging.control.cut")
            file.require(compare, "write the files with it, or leave it out of tagging.compare")
            columns = {key: _column(file, key, text) for key, text in wanted.items()}
            needed = [*needed, *compare, *(name for own, _ in columns.values() for name in own)]
            for batch in file.batches([*features.columns, *needed, *file.identifiers]):
                passed.append(passes := cut(batch) if cut else np.ones(len(batch), bool))
                values = {key: compute(batch) for key, (_, compute) in columns.items()}
                _check_finite(batch, values, passes, wanted)
                values |= {COMPARED + name: batch.numbers(name) for name in compare}
                tables.append(pd.DataFrame(values, dtype=float)[passes])
                written.write(features.matrix(batch, passes, passes).data)
                numbering.add(batch)
    table, passing = pd.concat(tables, ignore_index=True), np.concatenate(passed)
    if table.empty:
        raise UserError("No row of tagging.control.events passes tagging.control.cut.")
    table["event"] = pd.factorize(numbering.keys()[passing])[0]
    return table, {"files": len(files), "read": len(passing), "used": len(table), "columns": wanted}


def control_features(path: str | Path, features: int) -> np.ndarray:
    return np.memmap(path, np.float32, "r").reshape(-1, features)


def _wanted(spec: ControlSpec, files: Sequence[EventFile]) -> dict[str, str]:
    """The column or expression behind each column of the fit."""
    wanted = {"signal_flavour": spec.signal_flavour}
    for key, usual in USUAL_COLUMNS.items():
        name = getattr(spec, key)
        if name == usual:
            spellings = (usual, SIGNAL_PREFIX + usual)
            name = next((own for own in spellings if any(file.has(own) for file in files)), None)
            if key == "delta_t_err" and "delta_t" not in wanted:
                continue
        if name:
            wanted[key] = name
    return wanted | ({TRUTH: TRUTH} if spec.simulated else {})


def _column(file: EventFile, key: str, text: str) -> Column:
    """A column, or an expression such as `-PDG`."""
    if file.has(text):
        return [text], lambda batch: batch.numbers(text)
    expression = _ControlColumn(text)
    file.require(expression.columns, f"set tagging.control.{key}")
    return expression.columns, expression


def _check_finite(
    batch: EventBatch, values: dict[str, np.ndarray], passes: np.ndarray, names: dict[str, str]
) -> None:
    for key, column in values.items():
        if (bad := passes & ~np.isfinite(column)).any():
            name = names[key]
            term = f"`{name}`" if batch.file.has(name) and not name.isidentifier() else name
            raise UserError(
                f'{batch.place(bad.argmax())}: "{name}" is {column[bad.argmax()]:g}. Leave '
                f'out such rows with a tagging.control.cut like "abs({term}) < inf".'
            )
