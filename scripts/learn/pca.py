"""Fit the scaling, principal components and landmarks that a kernel sees."""

from quarkring.learn.archive import write_archive
from quarkring.learn.dataset import Dataset
from quarkring.learn.ensemble.inputs import fit_inputs
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    with job.timed("train"):
        state = fit_inputs(Dataset(job.input.dataset), job.settings)
    print(f"The input scale is {state['projection/scale']}.")
    write_archive(job.output.state, state.items())
