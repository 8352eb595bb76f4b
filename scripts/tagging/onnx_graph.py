"""Export one tagger as an ONNX graph, with its variables and its steering code for basf2."""

import json

from quarkring.errors import UserError
from quarkring.learn.dataset import Dataset
from quarkring.learn.saved_model import load_model
from quarkring.tagging.basf2 import steering
from quarkring.workflow.job import Job

CHECKED_EVENTS = 2000


def main(job: Job) -> None:
    path = (job.input.trained_model or job.input.saved_model)[0]
    model, datasets = load_model(path), list(map(Dataset, job.input.dataset))
    events = datasets[0].rows("test", 0, CHECKED_EVENTS).features if datasets else None
    try:
        check = model.to_onnx(job.output.graph, events)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    job.output.check.write_text(json.dumps(check, indent=1))
    job.output.variables.write_text("".join(f"{name}\n" for name in model.features), "utf-8")
    job.output.steering.write_text(steering(job.input.steering[0], model.features), "utf-8")
