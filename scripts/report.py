"""Join sections in one page that opens offline."""

from typing import TYPE_CHECKING

from quarkring.report.pages import write_page
from quarkring.workflow.job import job, shipped

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    write_page(snakemake.output.page, shipped(snakemake, "report"), snakemake.input.sections)
