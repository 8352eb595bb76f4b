"""Read event files into a dataset, accounting for every row."""

from typing import TYPE_CHECKING

from quarkring.tagging.events.ingest import ingest
from quarkring.workflow.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake) as settings:
    del settings["files"]  # their sizes and dates, which only name the dataset
    settings |= {key: list(snakemake.input[key]) for key in ("events", "test_events")}
    ingest(snakemake.output.dataset, **settings)
