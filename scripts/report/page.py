"""Join sections in one page that opens offline."""

from pathlib import Path

from quarkring.report.pages import plain_answers, write_page
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    write_page(job.output.page, Path(job.input.template[0]), job.input.sections, **job.settings)
    job.output.answers.write_text(plain_answers(job.input.sections), "utf-8")
