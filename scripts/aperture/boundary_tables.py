"""Gather the apertures of all lattices and offsets."""

from quarkring.aperture.acceptance.tables import gather
from quarkring.report.tables import write_table
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    for name, table in gather(job.settings["cases"], job.input.cases).items():
        write_table(getattr(job.output, name), table)
