"""Draw the figures of the boundary page."""

import pandas as pd

from quarkring.aperture.acceptance.plots import plot_momentum, plot_overlay, plot_survival
from quarkring.report.tables import read_table
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    folder = job.output.figures
    folder.mkdir()
    points, summary = read_table(job.input.points), read_table(job.input.summary)
    plot_overlay(folder / "overlay.png", points)
    survival = pd.read_parquet(job.input.survival)
    plot_survival(folder / "survival.png", survival, points, job.settings["turns"])
    if summary["dp"].nunique() > 1:
        plot_momentum(folder / "momentum.png", summary)
