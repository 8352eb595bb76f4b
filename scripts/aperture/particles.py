"""Gather the tracked particles in one table."""

import pandas as pd

from quarkring.workflow.job import Job


def main(job: Job) -> None:
    particles = pd.concat(map(pd.read_parquet, job.input.tracks)).sort_index()
    particles.to_parquet(job.output.particles, index=False)
