"""Check each claim of the papers against the measured points."""

from quarkring.report.tables import write_table
from quarkring.studies.claims import check_claims
from quarkring.studies.points import read_points
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    studies = {name: read_points(path) for name, path in job.settings["points"].items()}
    write_table(job.output.table, check_claims(studies))
