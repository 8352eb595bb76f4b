"""Measure and draw the points of one scan."""

from typing import TYPE_CHECKING

import pandas as pd

from quarkring.report.style import colours
from quarkring.report.tables import write_table
from quarkring.studies.points import write_points
from quarkring.studies.scan import maps, measure_scan
from quarkring.studies.scan_plots import plot_scan, plot_scan_maps
from quarkring.workflow.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake) as settings:
    table, points = measure_scan(settings)
    write_points(snakemake.output.points, points)
    if settings["draw"] == "maps":
        particles = pd.read_parquet(snakemake.input.particles)
        table = maps(settings, particles)
        plot_scan_maps(snakemake.output.png, settings, table, particles)
    else:
        plot_scan(
            snakemake.output.png, settings, table, colours([*settings["models"], *table.model])
        )
    write_table(snakemake.output.table, table)
