"""Fit the scaling and principal components that a kernel sees."""

from quarkring.learn.archive import write_archive
from quarkring.learn.dataset import Dataset
from quarkring.learn.ensemble.scale import fit_preprocessing
from quarkring.learn.preprocessing import FIT_ROWS
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    features = Dataset(job.input.dataset).rows("train", 0, FIT_ROWS).features
    state = fit_preprocessing(features, job.settings)
    print(f"The input scale is {state['projection/scale']}.")
    write_archive(job.output.state, state.items())
