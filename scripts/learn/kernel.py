"""Compute and keep the Gram matrices of some members."""

import numpy as np

from quarkring.learn.archive import read_archive, write_archive
from quarkring.learn.dataset import Dataset
from quarkring.learn.ensemble.kernels import make_kernel
from quarkring.learn.ensemble.members import shard_rows
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    state = read_archive(job.input.preprocessing)
    kernel = make_kernel(job.settings["kernel"], state)
    with job.timed("train"):
        rows = shard_rows(Dataset(job.input.dataset), state, job.settings)
        grams = map(kernel, np.split(rows.features, job.settings["members"]))
        write_archive(job.output.grams, ((str(number), gram) for number, gram in enumerate(grams)))
