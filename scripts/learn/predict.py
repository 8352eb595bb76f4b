"""Take some members' decisions on the rows that are scored."""

import numpy as np

from quarkring.learn.archive import read_archives
from quarkring.learn.dataset import Dataset
from quarkring.learn.ensemble.model import EnsembleModel
from quarkring.learn.votes import write_votes
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    dataset, rows = Dataset(job.input.dataset), job.settings["rows"]
    state = read_archives([job.input.preprocessing, job.input.members])
    model = EnsembleModel(job.settings, dataset.names, state)
    alphas = np.array([member.alphas for member in model.predictor.members])
    with job.timed("vote", dataset.count(rows)):
        write_votes(job.output.votes, dataset, rows, model.decisions, alphas, model.is_odd)
