"""Write what the pages say of one target."""

from pathlib import Path

from quarkring.learn.hardware import hardware_cost
from quarkring.report.pages import write_section
from quarkring.studies.labels import axis_label, value_label
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    values = job.settings | {"input": dict(job.input.items()), "hardware_cost": hardware_cost}
    values |= {"axis_label": axis_label, "value_label": value_label}
    write_section(job.output.section, job.output.gallery, Path(job.input.template[0]), values)
