"""Gather the lifetimes of all lattices and seeds."""

import json

from quarkring.aperture.acceptance.cases import gather
from quarkring.aperture.acceptance.percentiles import CONDITIONS, seed_percentiles
from quarkring.report.tables import write_table
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    tables, audits = gather(job.settings["labels"], job.settings["files"])
    sizes = ["lifetime", "negative", "positive"]
    tables["percentiles"] = seed_percentiles(tables["summary"], ["group", *CONDITIONS], sizes)
    for name, table in tables.items():
        write_table(getattr(job.output, name), table)
    job.output.audits.write_text(json.dumps(audits))
