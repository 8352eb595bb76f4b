"""Gather the apertures of all lattices, seeds and offsets."""

import json

from quarkring.aperture.acceptance.cases import gather
from quarkring.aperture.acceptance.percentiles import CONDITIONS, SIZES, meets, seed_percentiles
from quarkring.report.tables import write_table
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    tables, audits = gather(job.settings["labels"], job.settings["files"])
    summary = tables["summary"]
    if required := job.settings["required"]:
        summary["meets"] = meets(summary, required)
    percentiles = seed_percentiles(summary, ["group", "dp", *CONDITIONS], list(SIZES))
    write_table(job.output.percentiles, percentiles)
    for name in ("summary", "points"):
        made = tables[name]["seed"].notna()
        write_table(getattr(job.output, name), tables[name][~made].drop(columns="seed"))
        write_table(getattr(job.output, f"seed_{name}"), tables[name][made])
    write_table(job.output.losses, tables["losses"])
    tables["survival"].to_parquet(job.output.survival, index=False)
    job.output.audits.write_text(json.dumps(audits))
