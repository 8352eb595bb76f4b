"""Time and peak memory of ingestion, beside pyarrow copying the same columns to a new file.

    ./run python benchmarks/ingestion.py --events 1000000 10000000

Every event is used, which is the most work for ingestion. Each side runs in a fresh process, on a
file that has just been written; 10 million events need about 9 GB of disk.
"""

import argparse
import multiprocessing
import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from quarkring.learn.track_names import RANKS
from quarkring.tagging.events.ingest import ingest
from quarkring.tagging.events.layouts import DEEP_FLAVOR_TAGGER, LABEL, WEIGHT

NUMBERS = ("__experiment__", "__run__", "__event__")
COLUMNS = [*DEEP_FLAVOR_TAGGER.feature_names, LABEL, WEIGHT, *NUMBERS]


def write_events(path: Path, events: int, row_group: int) -> None:
    """Random values, absent tracks as in real events, and ten columns that nobody needs."""
    rng = np.random.default_rng(0)
    step = row_group * max(1, 100_000 // row_group)
    writer = None
    for start in range(0, events, step):
        rows = min(step, events - start)
        tracks = rng.poisson(2.4, (2, 1, 1, rows))
        shape = (2, len(DEEP_FLAVOR_TAGGER.variables), RANKS, rows)
        values = np.where(np.arange(RANKS)[:, None] < tracks, rng.random(shape, np.float32), np.nan)
        columns = dict(zip(DEEP_FLAVOR_TAGGER.feature_names, values.reshape(-1, rows), strict=True))
        columns |= {LABEL: rng.choice([-1.0, 1.0], rows), WEIGHT: np.ones(rows)}
        numbers = (np.full(rows, 1003), np.zeros(rows, int), np.arange(start, start + rows))
        columns |= dict(zip(NUMBERS, numbers, strict=True))
        columns |= {f"analysis_{index}": rng.random(rows, np.float32) for index in range(10)}
        table = pa.table(columns)
        writer = writer or pq.ParquetWriter(path, table.schema, use_dictionary=False)
        writer.write_table(table, row_group)
    if writer:
        writer.close()


def copy_columns(source: Path, folder: Path, dictionary: bool) -> None:
    file = pq.ParquetFile(source, pre_buffer=False)
    schema = pa.schema([file.schema_arrow.field(name) for name in COLUMNS])
    with pq.ParquetWriter(folder / "copy.parquet", schema, use_dictionary=dictionary) as writer:
        for batch in file.iter_batches(columns=COLUMNS):
            writer.write_batch(batch)


def ingest_all(source: Path, folder: Path, events: int) -> None:
    held_out = events // 20
    ingest(
        folder,
        events=[source],
        test_events=None,
        n_train=events - 2 * held_out,
        n_validation=held_out,
        n_test=held_out,
        label=LABEL,
        weight=WEIGHT,
        features=None,
        cut=None,
        drop=[],
        compare=[],
        seed=1,
    )


def measured(work: Callable[..., None], *arguments: Any) -> tuple[float, float]:
    """Seconds, and the peak resident memory of this process in GB."""
    start = time.perf_counter()
    work(*arguments)
    seconds = time.perf_counter() - start
    unit = 1 if sys.platform == "darwin" else 1024
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def in_fresh_process(work: Callable[..., None], *arguments: Any) -> tuple[float, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measured, work, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--events", type=int, nargs="+", default=[1_000_000])
    parser.add_argument("--row-group", type=int, default=100_000, help="rows in a row group")
    parser.add_argument("--scratch", type=Path, help="where the temporary files go")
    options = parser.parse_args()
    print("| events | work | seconds | peak GB | time / ingest's |\n|---|---|---|---|---|")
    for events in options.events:
        with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
            source, folder = Path(scratch, "events.parquet"), Path(scratch, "output")
            in_fresh_process(write_events, source, events, options.row_group)
            results = {}
            for name, work, argument in (
                ("ingest", ingest_all, events),
                ("pyarrow copy, defaults", copy_columns, True),
                ("pyarrow copy, no dictionaries", copy_columns, False),
            ):
                folder.mkdir()
                seconds, memory = results[name] = in_fresh_process(work, source, folder, argument)
                shutil.rmtree(folder)
                ratio = seconds / results["ingest"][0]
                print(f"| {events:,} | {name} | {seconds:.1f} | {memory:.2f} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
