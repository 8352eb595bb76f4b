"""Check a sample of a quantum model's numbers against the reference engine."""

import json

from quarkring.learn.archive import read_archive
from quarkring.learn.dataset import Dataset
from quarkring.learn.model import AUDITED_ROWS
from quarkring.registry import model_class
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    dataset = Dataset(job.input.dataset)
    model = model_class(job.settings)(job.settings, dataset.names, read_archive(job.input.state))
    features = dataset.rows("train", 0, AUDITED_ROWS).features  # a random sample, as the order is
    job.output.audit.write_text(json.dumps(model.audit(features)))
