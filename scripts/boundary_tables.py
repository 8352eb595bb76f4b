"""Gather the apertures of all lattices and offsets."""

from typing import TYPE_CHECKING

from quarkring.aperture.acceptance.tables import gather
from quarkring.report.tables import write_table
from quarkring.workflow.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake) as settings:
    for name, table in gather(settings, snakemake.input.cases).items():
        write_table(snakemake.output[name], table)
