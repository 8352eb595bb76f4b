"""Count the outcomes of a GHZ circuit, ideal and with a device's noise."""

from typing import TYPE_CHECKING

from quarkring.report.tables import write_table
from quarkring.studies.ghz import counts, plot_counts
from quarkring.workflow.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake) as settings:
    table = counts(settings["seed"])
    write_table(snakemake.output.table, table)
    plot_counts(snakemake.output.figure[0], table)
