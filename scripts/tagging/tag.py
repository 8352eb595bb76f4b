"""Tag every row of a file with a saved model."""

from quarkring.learn.saved_model import load_model
from quarkring.tagging.apply import tag_file
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    model = load_model(job.settings["model"])
    tag_file(job.input.events[0], job.output.tags, model.features, model.decision_function)
