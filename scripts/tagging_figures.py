"""Draw the figures of the tagging page."""

from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from quarkring.report.style import colours
from quarkring.report.tables import read_table
from quarkring.tagging import plots
from quarkring.workflow.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    given, folder = snakemake.input, Path(snakemake.output.figures)
    folder.mkdir()
    summary = read_table(given.summary)
    colour = colours(summary["model"].tolist())
    bins = dict(iter(read_table(given.bins).groupby("model", sort=False)))
    tags = {Path(path).parent.name: pd.read_parquet(path) for path in given.predictions}
    plots.plot_scores(folder / "scores.png", summary, colour)
    plots.plot_qr(folder / "qr.png", tags)
    plots.plot_calibration(folder / "calibration.png", bins, colour)
    plots.plot_asymmetries(folder / "asymmetries.png", bins, colour)
    if curves := {Path(path).parent.name: read_table(path) for path in given.curves}:
        plots.plot_curves(folder / "curves.png", curves, colour)
