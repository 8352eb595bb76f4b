"""Measure and draw how an ensemble's vote falls into bins of r."""

from quarkring.learn.dataset import Dataset
from quarkring.report.style import colours, showing
from quarkring.report.tables import write_table
from quarkring.studies.binning import AS_A_SCAN, measure_binning, plot_dilution
from quarkring.studies.points import write_points
from quarkring.studies.scan_plots import plot_scan
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    model, colour, made = job.settings["model"], colours(job.settings["models"]), job.output
    table, points, by_bin = measure_binning(Dataset(job.input.dataset), job.input.votes, model)
    write_points(made.points, points)
    write_table(made.table, table)
    write_table(made.by_bin, by_bin)
    with showing(job.settings["source"]):
        plot_scan(made.png, AS_A_SCAN, table, colour)
        plot_dilution(made.dilution_png, by_bin, colour[model])
