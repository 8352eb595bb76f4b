"""Tagging a file of any size with a trained model."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from quarkring.progress import progress
from quarkring.tagging.events.read import stream_features


def tag_file(
    events: str | Path,
    output: str | Path,
    features: Sequence[str],
    tag: Callable[[np.ndarray], np.ndarray],
) -> None:
    """Write each row's event identifiers and `qr`, in order, as Parquet."""
    with ExitStack() as stack:
        bar, writer = stack.enter_context(progress(what="tagging", unit="events")), None
        for rows, identifiers in stream_features(events, features):
            table = identifiers.append_column("qr", pa.array(tag(rows), pa.float64()))
            table = table.replace_schema_metadata({"source": str(events)})
            writer = writer or stack.enter_context(pq.ParquetWriter(output, table.schema))
            writer.write_table(table)
            bar.update(len(rows))
