"""Draw the figures of the lifetime page."""

from quarkring.aperture.acceptance.momentum_plots import plot_group, plot_lifetimes
from quarkring.aperture.lattice.loading import load_ring
from quarkring.report.tables import read_table
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    folder = job.output.figures
    folder.mkdir()
    tables = {
        name: read_table(getattr(job.input, name)) for name in ("summary", "points", "losses")
    }
    for number, (group, ring) in enumerate(job.settings["rings"], 1):
        own = {name: table[table["group"] == group] for name, table in tables.items()}
        if len(own["points"]):
            plot_group(folder / f"momentum_aperture_{number}.png", load_ring(ring), own)
    if not tables["summary"]["ideal"].all():
        plot_lifetimes(folder / "lifetimes.png", tables["summary"])
