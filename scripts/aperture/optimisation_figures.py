"""Draw the figures of the optimisation's page."""

from quarkring.aperture.acceptance.plots import plot_overlay
from quarkring.aperture.optimisation.plots import plot_search
from quarkring.report.tables import read_table
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    folder, settings = job.output.figures, job.settings
    folder.mkdir()
    points, apertures, history, finalists = (
        read_table(getattr(job.input, name))
        for name in ("points", "apertures", "history", "finalists")
    )
    plot_overlay(folder / "apertures.png", points, apertures, settings["required"])
    plot_search(folder, history, finalists, settings["objectives"], settings["scan"])
