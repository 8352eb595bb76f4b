"""Write what the pages say of one target."""

from typing import TYPE_CHECKING

from quarkring.report.pages import write_section
from quarkring.workflow.job import job, shipped

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake) as settings:
    inputs = dict(snakemake.input.items())
    write_section(snakemake.output, shipped(snakemake, "report"), settings, inputs)
