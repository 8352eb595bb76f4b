"""Draw the figures of the tagging page."""

import pandas as pd

from quarkring.learn.dataset import Dataset
from quarkring.report.style import colours, showing
from quarkring.report.tables import read_table
from quarkring.tagging import plots, review_plots
from quarkring.tagging.classification_plots import plot_roc, plot_spectra
from quarkring.tagging.predictions import other_taggers
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    given, settings, folder = job.input, job.settings, job.output.figures
    folder.mkdir()
    summary = read_table(given.summary)
    colour = colours(summary["model"].tolist())
    bins = dict(iter(read_table(given.bins).groupby("model", sort=False)))
    tags = dict(zip(settings["models"], map(pd.read_parquet, given.predictions), strict=True))
    with showing(settings["source"]):
        for spectra in given.spectra:
            plot_spectra(folder / "spectra.png", read_table(spectra), colour)
        if not settings["is_flavour"]:
            plot_roc(folder / "roc.png", tags, colour)
            return
        plots.plot_scores(folder / "scores.png", summary, colour)
        plots.plot_qr(folder / "qr.png", tags)
        plots.plot_calibration(folder / "calibration.png", bins, colour)
        plots.plot_asymmetries(folder / "asymmetries.png", bins, colour)
        review_plots.plot_by_flavour(folder / "calibration_by_flavour.png", bins)
        if curves := dict(zip(settings["ensembles"], map(read_table, given.curves), strict=True)):
            plots.plot_curves(folder / "curves.png", curves, colour)
        if len(importance := read_table(given.importance[0])):
            review_plots.plot_importance(folder / "importance.png", importance, colour)
        if len(slices := read_table(given.slices[0])):
            review_plots.plot_slices(folder / "slices.png", slices, colour)
        if others := other_taggers(Dataset(given.dataset), settings["compare"]):
            best = str(summary.set_index("model")["eff"][list(tags)].fillna(0).idxmax())
            review_plots.plot_overlays(folder / "compared.png", best, tags[best], others, colour)
