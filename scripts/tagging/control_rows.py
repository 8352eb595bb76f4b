"""Read the rows of the control sample that pass its cut."""

import json

from quarkring.learn.dataset import Dataset
from quarkring.paths import EventSource
from quarkring.tagging.control.reading import read_control
from quarkring.tagging.control.spec import ControlSpec
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    given, names = job.settings, Dataset(job.input.dataset).names
    sources = zip(job.input.events, given["trees"], strict=True)
    paths = [*job.input.simulated, *(str(EventSource(*source)) for source in sources)]
    reading = ControlSpec(**given["control"]), names, given["compare"], given["mask_value"]
    table, counts = read_control(job.output.features, paths, *reading)
    table.to_parquet(job.output.rows)
    job.output.counts.write_text(json.dumps(counts))
