"""Draw the figures of the tagging page."""

import pandas as pd

from quarkring.report.style import colours
from quarkring.report.tables import read_table
from quarkring.tagging import plots
from quarkring.tagging.classification_plots import plot_roc, plot_spectra
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    given, folder = job.input, job.output.figures
    folder.mkdir()
    summary = read_table(given.summary)
    colour = colours(summary["model"].tolist())
    bins = dict(iter(read_table(given.bins).groupby("model", sort=False)))
    tags = dict(zip(job.settings["models"], map(pd.read_parquet, given.predictions), strict=True))
    for spectra in given.spectra:
        plot_spectra(folder / "spectra.png", read_table(spectra), colour)
    if not job.settings["is_flavour"]:
        plot_roc(folder / "roc.png", tags, colour)
        return
    plots.plot_scores(folder / "scores.png", summary, colour)
    plots.plot_qr(folder / "qr.png", tags)
    plots.plot_calibration(folder / "calibration.png", bins, colour)
    plots.plot_asymmetries(folder / "asymmetries.png", bins, colour)
    if curves := dict(zip(job.settings["ensembles"], map(read_table, given.curves), strict=True)):
        plots.plot_curves(folder / "curves.png", curves, colour)
