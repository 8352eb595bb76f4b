"""Place the study's particles so that about half will survive."""

from quarkring.aperture.acceptance.launch import launch
from quarkring.aperture.lattice.loading import load_ring
from quarkring.aperture.tracking.tracker import Tracker
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    tracker = Tracker(load_ring(job.input.ring), **job.settings["tracking"])
    launched = launch(
        tracker, job.settings["particles"], job.settings["rays"], job.settings["turns"]
    )
    launched.to_parquet(job.output.launched)
