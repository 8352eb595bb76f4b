"""Count the outcomes of a GHZ circuit, ideal and with a device's noise."""

from quarkring.report.tables import write_table
from quarkring.studies.ghz import counts, plot_counts
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    table = counts(job.settings["seed"])
    write_table(job.output.table, table)
    plot_counts(job.output.png, table)
