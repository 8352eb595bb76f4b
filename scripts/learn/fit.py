"""Train a model that needs no Gram matrix, and take its votes."""

from quarkring.learn.archive import write_archive
from quarkring.learn.dataset import Dataset
from quarkring.learn.votes import write_votes
from quarkring.registry import model_class
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    dataset, rows = Dataset(job.input.dataset), job.settings["rows"]
    kind = model_class(job.settings)
    with job.timed("train"):
        state = kind.fit(job.settings, dataset)
    write_archive(job.output.state, state.items())
    model = kind(job.settings, dataset.names, state)
    with job.timed("vote", dataset.count(rows)):
        write_votes(job.output.votes, dataset, rows, model.decision_function, odd=model.is_odd)
