"""Draw the Wigner functions of a displaced and a squeezed state."""

from typing import TYPE_CHECKING

from quarkring.report.tables import write_table
from quarkring.studies.wigner import plot_wigner, wigner_functions
from quarkring.workflow.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    table = wigner_functions()
    write_table(snakemake.output.table, table)
    plot_wigner(snakemake.output.figure[0], table)
