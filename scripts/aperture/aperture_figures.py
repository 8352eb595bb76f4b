"""Draw the figures of the aperture page."""

import pandas as pd

from quarkring.aperture.lattice.loading import load_ring
from quarkring.aperture.lattice.optics_plot import plot_optics
from quarkring.aperture.study import plots
from quarkring.aperture.study.scores import TRACKED, mistakes
from quarkring.report.style import colours
from quarkring.report.tables import read_table
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    given, folder = job.input, job.output.figures
    folder.mkdir()
    summary = read_table(given.summary)
    colour = colours(summary["model"].tolist())
    boundaries = dict(iter(read_table(given.boundaries).groupby("model", sort=False)))
    wrong = mistakes(pd.read_parquet(given.predictions))
    plot_optics(folder / "optics.png", load_ring(given.ring))
    plots.plot_accuracy(folder / "accuracy.png", summary, colour)
    plots.plot_maps(folder / "maps.png", pd.read_parquet(given.particles), wrong)
    plots.plot_boundaries(folder / "boundaries.png", boundaries.pop(TRACKED), boundaries, colour)
