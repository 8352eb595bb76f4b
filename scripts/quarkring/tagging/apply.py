"""Tagging a file of any size with a trained model."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from quarkring.learn.input_summary import RowSample
from quarkring.learn.saved_model import SavedModel
from quarkring.progress import progress
from quarkring.tagging.events.layouts import LABEL, root_compatible
from quarkring.tagging.events.read import stream_features

FRIEND_TREE = "quarkring"
BASKET_ROWS = 200_000


def tag_file(
    events: str | Path,
    output: str | Path,
    model: SavedModel,
    *,
    label: str = LABEL,
    mask_value: float | None = None,
    check_inputs: bool = True,
    keep: Sequence[str] = (),
) -> None:
    """Write each row's event identifiers, the columns to `keep` and `qr`, in order, as Parquet.

    The inputs are checked at the end, since the first rows of a sorted file may be unusual.
    """
    sample = RowSample(len(model.features))
    with ExitStack() as stack:
        bar, writer = stack.enter_context(progress(what="tagging", unit="events")), None
        for rows, others in stream_features(events, model.features, label, mask_value, keep):
            sample.add(rows)
            names = [
                f"{name}_in_file" if name in ("qr", "r_bin") else name
                for name in others.column_names
            ]
            qr = pa.array(model.tag_read_rows(rows), pa.float64())
            table = (others.rename_columns(names) if names else others).append_column("qr", qr)
            table = table.replace_schema_metadata({"source": str(events)})
            writer = writer or stack.enter_context(pq.ParquetWriter(output, table.schema))
            writer.write_table(table)
            bar.update(len(rows))
    if check_inputs:
        model.check_inputs(sample.rows, str(events))


def write_friend_tree(tags: str | Path, output: str | Path, edges: Sequence[float]) -> None:
    """The same rows as a TTree, with `r_bin` from 1 on. A missing identifier is −1."""
    import uproot

    from quarkring.tagging.efficiency import in_bins

    source = pq.ParquetFile(tags)
    types = {
        root_compatible(each.name): each.type.to_pandas_dtype() for each in source.schema_arrow
    }
    with Path(output).open("w+b") as stream, uproot.recreate(stream) as file:
        tree = file.mktree(FRIEND_TREE, types | {"r_bin": np.int32})
        for batch in source.iter_batches(BASKET_ROWS):
            columns = {
                name: np.asarray(column.fill_null(-1))
                for name, column in zip(types, batch.columns, strict=True)
            }
            which = in_bins(columns["qr"], edges, np.ones(len(batch)))[1]
            tree.extend(columns | {"r_bin": which.astype(np.int32) + 1})
