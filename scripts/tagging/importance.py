"""Measure what each variable is worth to one tagger."""

from quarkring.learn.dataset import Dataset
from quarkring.learn.saved_model import load_model
from quarkring.report.tables import write_table
from quarkring.tagging.review import importance
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    model = load_model(job.input.model, trust=True)  # this run has made it
    table = importance(model, Dataset(job.input.dataset), job.settings["bins"])
    write_table(job.output.importance, table)
