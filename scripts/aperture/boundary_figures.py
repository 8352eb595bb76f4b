"""Draw the figures of the boundary page."""

import pandas as pd

from quarkring.aperture.acceptance.plots import plot_momentum, plot_overlay, plot_survival
from quarkring.report.tables import read_table
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    folder = job.output.figures
    folder.mkdir()
    summary, points = (
        pd.concat([table for table in map(read_table, files) if len(table)])
        for files in (job.input.summaries, job.input.points)
    )
    plot_overlay(folder / "overlay.png", points, summary, job.settings["required"])
    plot_survival(folder / "survival.png", pd.read_parquet(job.input.survival), points)
    if summary["dp"].nunique() > 1:
        plot_momentum(folder / "momentum.png", summary)
