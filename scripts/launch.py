"""Place the study's particles so that about half will survive."""

from typing import TYPE_CHECKING

from quarkring.aperture.acceptance.launch import launch
from quarkring.aperture.lattice.rings import load_ring
from quarkring.aperture.tracking.tracker import Tracker
from quarkring.workflow.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake) as settings:
    tracker = Tracker(load_ring(snakemake.input.ring), **settings["tracking"])
    launched = launch(tracker, settings["particles"], settings["rays"], settings["turns"])
    launched.to_parquet(snakemake.output.launched)
