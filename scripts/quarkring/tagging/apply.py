"""Tagging a file of any size with a trained model."""

from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from quarkring.learn.input_summary import RowSample
from quarkring.learn.saved_model import SavedModel
from quarkring.progress import progress
from quarkring.tagging.events.layouts import LABEL
from quarkring.tagging.events.read import stream_features


def tag_file(
    events: str | Path,
    output: str | Path,
    model: SavedModel,
    *,
    label: str = LABEL,
    mask_value: float | None = None,
    check_inputs: bool = True,
) -> None:
    """Write each row's event identifiers and `qr`, in order, as Parquet.

    The inputs are checked at the end, since the first rows of a sorted file may be unusual.
    """
    sample = RowSample(len(model.features))
    with ExitStack() as stack:
        bar, writer = stack.enter_context(progress(what="tagging", unit="events")), None
        for rows, identifiers in stream_features(events, model.features, label, mask_value):
            sample.add(rows)
            qr = model.tag_read_rows(rows)
            table = identifiers.append_column("qr", pa.array(qr, pa.float64()))
            table = table.replace_schema_metadata({"source": str(events)})
            writer = writer or stack.enter_context(pq.ParquetWriter(output, table.schema))
            writer.write_table(table)
            bar.update(len(rows))
    if check_inputs:
        model.check_inputs(sample.rows, str(events))
