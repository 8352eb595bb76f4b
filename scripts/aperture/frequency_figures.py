"""Draw the frequency maps."""

import pandas as pd

from quarkring.aperture.acceptance.frequency_plots import plot_maps
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    job.output.figures.mkdir()
    lattices = pd.read_parquet(job.input.tunes).groupby(["group", "lattice"], sort=False)
    for number, (_, tunes) in enumerate(lattices, 1):
        plot_maps(job.output.figures / f"frequency_map_{number}.png", tunes)
