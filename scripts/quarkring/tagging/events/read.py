"""Read event files: whole into a DataFrame, or in batches for a trained model."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from quarkring.errors import UserError
from quarkring.learn.padding import quiet_nan
from quarkring.paths import find_events
from quarkring.tagging.events.features import Features, model_features
from quarkring.tagging.events.files import EventBatch, EventFile
from quarkring.tagging.events.formats import open_events
from quarkring.tagging.events.labels import LabelConvention
from quarkring.tagging.events.layouts import IDENTIFIERS, LABEL, WEIGHT, name_key
from quarkring.tagging.events.selection import EventSelection

if TYPE_CHECKING:
    import pandas as pd

_STANDARD_NAMES = {name_key(name): name for name in (*IDENTIFIERS, WEIGHT, LABEL)}


def read_events(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    label: str | None = LABEL,
    features: Sequence[str] | None = None,
    drop: Sequence[str] = (),
    cut: str | None = None,
    label_convention: LabelConvention = "auto",
    mask_value: float | None = None,
    variables: Sequence[str] = (),
) -> "pd.DataFrame":  # noqa: UP037, since inspect.signature would evaluate it
    """Read Parquet, ROOT or CSV files of events into memory, rows in file order.

    The columns are the float32 features in canonical order, then `flavour`, then the files' other
    columns. `flavour` is +1 for B⁰, −1 for anti-B⁰ and NaN where the label says neither: only
    `cut` removes rows. It is absent if no file has the default label, or `label` is None.

    `paths` is a file, a glob or a list of them, where `file.root:tree` chooses a tree. The
    keywords are as in the workflow's config.
    """
    import pandas as pd

    patterns = [paths] if isinstance(paths, str | os.PathLike) else paths
    if not (files := list(map(str, find_events("paths", patterns)))):
        raise UserError("No event file was given. Pass a file, a glob or a list of them.")
    selection = EventSelection(
        files, label, features, drop, cut, label_convention, mask_value, (), variables
    )
    chosen, labels = selection.features, selection.labels
    matrices, others, codes, any_label = [], [], [], False
    for file in map(selection.open, files):
        if file.is_empty:
            continue
        file.require([label] if label and label != LABEL else [], "correct the label")
        any_label |= file.has(labels.name)
        other_columns = _other_columns(file, chosen)
        tables = []
        for batch, rows, code in selection.batches(file, [*chosen.columns, *other_columns]):
            matrices.append(chosen.matrix(batch, rows, rows))
            codes.append(code[rows])
            tables.append(batch.records.select(other_columns).filter(rows))
        count = sum(map(len, matrices[-len(tables) :]))
        others.append(_other_frame(file, pa.Table.from_batches(tables), count))

    frame = pd.DataFrame(np.concatenate(matrices), columns=list(chosen.names), copy=False)
    rest = pd.concat(others, ignore_index=True)
    if any_label:
        code = np.concatenate(codes)
        sign = labels.convention(code).signs(code)
        rest = rest.rename(columns={"flavour": "flavour_in_file"})
        rest.insert(0, "flavour", np.where(sign == 0, np.nan, sign.astype(np.float64)))
    return pd.concat([frame, rest], axis=1)


def stream_features(
    path: str | Path,
    names: Sequence[str],
    label: str = LABEL,
    mask_value: float | None = None,
    keep: Sequence[str] = (),
) -> Iterator[tuple[np.ndarray, pa.Table]]:
    """Every row of a file, in batches: float32 features in the order of `names`, and identifiers.

    The table has the same columns in each batch, as int64, and then those to `keep` as float64.
    A file without rows gives one empty batch.
    """
    file = open_events(path)
    file.keep_empty_rows(unless_labelled=label)
    keep = [name for name in dict.fromkeys(keep) if name not in file.identifiers]
    if file.is_empty:
        no_rows = pa.schema(
            dict.fromkeys(file.identifiers, pa.int64()) | dict.fromkeys(keep, pa.float64())
        ).empty_table()
        return iter([(np.empty((0, len(names)), np.float32), no_rows)])
    features = model_features(file, names, mask_value)
    features.require(file, "the model needs the features that it was trained on")
    file.require(keep, "leave it out of tagging.keep for these files")
    return (
        (features.matrix(batch), _identifiers(batch, keep))
        for batch in file.batches([*features.columns, *file.identifiers, *keep])
    )


def _identifiers(batch: EventBatch, keep: Sequence[str]) -> pa.Table:
    # Selecting no columns keeps the number of rows, which building from none would not.
    table = pa.Table.from_batches([batch.records]).select([])
    for name in batch.file.identifiers:
        table = table.append_column(name, batch.identifier(name))
    for name in keep:
        table = table.append_column(name, pa.array(batch.doubles(name)))
    return table


def _other_columns(file: EventFile, features: Features) -> list[str]:
    layout = features.layout
    sources = [*layout.columns(layout.variables), *features.columns] if layout else features.columns
    taken = {file.spelling(name) for name in sources if file.has(name)}
    return [column for column in file.columns if column not in taken]


def _other_frame(file: EventFile, table: pa.Table, rows: int) -> pd.DataFrame:
    import pandas as pd

    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        standard = _STANDARD_NAMES.get(name_key(name), name)
        typed = column if file.typed else _with_type(file, column)
        values = (
            quiet_nan(typed.to_numpy()) if pa.types.is_floating(typed.type) else typed.to_pandas()
        )
        columns[name if standard in file.columns else standard] = values
    return pd.DataFrame(columns, index=pd.RangeIndex(rows))


def _with_type(file: EventFile, text: pa.ChunkedArray) -> pa.ChunkedArray:
    for kind in (pa.int64(), pa.float64()):
        try:
            return file.parse_numbers(text, kind)
        except pa.ArrowInvalid:
            continue
    return text
