"""Measure each model's accuracy, and the boundary that it draws."""

from typing import TYPE_CHECKING

import pandas as pd

from quarkring.aperture.study.scores import predictions, score_models
from quarkring.learn.dataset import Dataset
from quarkring.report.tables import write_table
from quarkring.workflow.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake) as settings:
    particles = pd.read_parquet(snakemake.input.particles)
    predicted = {
        model["model"]: predictions(Dataset(model["folder"]), model["votes"], model["n_test"])
        for model in settings
    }
    scores, boundaries = score_models(particles, predicted)
    summary = pd.DataFrame(settings)[["model", "dataset", "n_train"]].merge(scores)
    write_table(snakemake.output.summary, summary)
    write_table(snakemake.output.boundaries, boundaries)
    joined = pd.concat(predicted, names=["model"]).reset_index("model")
    joined.to_parquet(snakemake.output.predictions, index=False)
