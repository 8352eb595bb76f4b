"""Measure and draw the points of one scan."""

import pandas as pd

from quarkring.report.style import colours, showing
from quarkring.report.tables import write_table
from quarkring.studies.points import write_points
from quarkring.studies.scan import maps, measure_scan
from quarkring.studies.scan_plots import plot_scan, plot_scan_maps
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    table, points = measure_scan(job.settings)
    write_points(job.output.points, points)
    if job.settings["draw"] == "maps":
        particles = pd.read_parquet(job.input.particles[0])
        table = maps(job.settings, particles)
        plot_scan_maps(job.output.png, job.settings, table, particles)
    else:
        with showing(job.settings["source"]):
            colour = colours([*job.settings["models"], *table.model])
            plot_scan(job.output.png, job.settings, table, colour)
    write_table(job.output.table, table)
