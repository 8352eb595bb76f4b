"""Make one of the three datasets from the tracked particles."""

import pandas as pd

from quarkring.aperture.study.datasets import write_study_dataset
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    particles = pd.read_parquet(job.input.particles)
    write_study_dataset(job.output.dataset, particles, **job.settings)
