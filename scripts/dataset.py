"""Make one of the three datasets from the tracked particles."""

from typing import TYPE_CHECKING

import pandas as pd

from quarkring.aperture.study.datasets import write_study_dataset
from quarkring.workflow.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake) as settings:
    particles = pd.concat(map(pd.read_parquet, snakemake.input.tracks)).sort_index()
    write_study_dataset(snakemake.output.dataset, particles, **settings)
