"""Draw the figures of the boundary page."""

from pathlib import Path
from typing import TYPE_CHECKING

from quarkring.aperture.acceptance.plots import plot_momentum, plot_overlay
from quarkring.report.tables import read_table
from quarkring.workflow.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    folder = Path(snakemake.output.figures)
    folder.mkdir()
    points, summary = read_table(snakemake.input.points), read_table(snakemake.input.summary)
    plot_overlay(folder / "overlay.png", points)
    if summary["dp"].nunique() > 1:
        plot_momentum(folder / "momentum.png", points, summary)
