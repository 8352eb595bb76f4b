"""Gather the apertures of all lattices and offsets."""

import json

from quarkring.aperture.acceptance.tables import gather
from quarkring.report.tables import write_table
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    tables, audits = gather(job.settings["cases"], job.input.cases)
    tables.pop("survival").to_parquet(job.output.survival, index=False)
    for name, table in tables.items():
        write_table(getattr(job.output, name), table)
    job.output.audits.write_text(json.dumps(audits))
