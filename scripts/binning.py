"""Measure and draw how an ensemble's vote falls into bins of r."""

from typing import TYPE_CHECKING

from quarkring.learn.dataset import Dataset
from quarkring.report.style import colours
from quarkring.report.tables import write_table
from quarkring.studies.binning import AS_A_SCAN, measure_binning, plot_dilution
from quarkring.studies.points import write_points
from quarkring.studies.scan_plots import plot_scan
from quarkring.workflow.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake) as settings:
    model, colour, made = settings["model"], colours(settings["models"]), snakemake.output
    table, points, by_bin = measure_binning(
        Dataset(snakemake.input.dataset), snakemake.input.votes, model
    )
    write_points(made.points, points)
    write_table(made.table, table)
    write_table(made.by_bin, by_bin)
    plot_scan(made.figure[0], AS_A_SCAN, table, colour)
    plot_dilution(made.dilution[0], by_bin, colour[model])
