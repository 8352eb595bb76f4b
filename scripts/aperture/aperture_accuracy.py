"""Measure each model's accuracy, and the boundary that it draws."""

import pandas as pd

from quarkring.aperture.study.scores import predictions, score_models
from quarkring.learn.dataset import Dataset
from quarkring.report.tables import write_table
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    particles = pd.read_parquet(job.input.particles)
    predicted = {
        model["model"]: predictions(Dataset(model["folder"]), model["votes"], model["n_test"])
        for model in job.settings["models"]
    }
    scores, boundaries = score_models(particles, predicted)
    summary = pd.DataFrame(job.settings["models"])[["model", "dataset", "n_train"]].merge(scores)
    write_table(job.output.summary, summary)
    write_table(job.output.boundaries, boundaries)
    joined = pd.concat(predicted, names=["model"]).reset_index("model")
    joined.to_parquet(job.output.predictions, index=False)
