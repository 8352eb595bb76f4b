"""Draw the Wigner functions of a displaced and a squeezed state."""

from quarkring.report.tables import write_table
from quarkring.studies.wigner import plot_wigner, wigner_functions
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    table = wigner_functions()
    write_table(job.output.table, table)
    plot_wigner(job.output.png, table)
