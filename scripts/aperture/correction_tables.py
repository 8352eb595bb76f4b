"""Gather what the correction left in each seed, and where its instruments are."""

from quarkring.aperture.acceptance.cases import gather
from quarkring.report.tables import write_table
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    tables, _ = gather(job.settings["labels"], job.settings["files"], any_works=False)
    write_table(job.output.corrections, tables["summary"])
    placed = tables["instruments"].query("seed == 0")  # every seed has the same
    write_table(job.output.instruments, placed[["group", "instrument", "index", "element", "s"]])
