"""Gather the tunes of all lattices."""

import json

from quarkring.aperture.acceptance.cases import gather
from quarkring.report.tables import write_table
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    tables, audits = gather(job.settings["labels"], job.settings["files"])
    write_table(job.output.summary, tables["summary"])
    tables["tunes"].to_parquet(job.output.tunes, index=False)
    job.output.audits.write_text(json.dumps(audits))
