"""Boost some members, computing their Gram matrices if none were kept."""

from quarkring.learn.archive import read_archive, write_archive
from quarkring.learn.dataset import Dataset
from quarkring.learn.ensemble.estimator import BoostedEnsemble
from quarkring.learn.ensemble.kernels import make_kernel
from quarkring.learn.ensemble.members import member_arrays, shard_rows
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    settings, state = job.settings, read_archive(job.input.preprocessing)
    kernel = make_kernel(settings["kernel"], state)
    ensemble = BoostedEnsemble(
        kernel, settings["members"], settings["generations"], settings["C"], split="blocks"
    )
    grams = (gram for path in job.input.grams for gram in read_archive(path).values())
    with job.timed("train", after=next(iter(job.input.seconds), None)):
        rows = shard_rows(Dataset(job.input.dataset), state, settings)
        ensemble.fit(rows.features, rows.label, rows.weight, classes=[-1, 1], grams=grams)
        write_archive(job.output.state, member_arrays(ensemble.members_, settings["first"]))
