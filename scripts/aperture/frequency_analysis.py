"""Find the tunes over the maps of one lattice."""

from quarkring.aperture.acceptance.cases import Case, write_case
from quarkring.aperture.acceptance.frequency_grids import frequency_case
from quarkring.aperture.lattice.loading import load_ring
from quarkring.aperture.tracking.tracker import Tracker
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    def measure() -> Case:
        ring = load_ring(job.input.ring)
        tracker = Tracker(ring, threads=job.threads, **job.settings["tracking"])
        return frequency_case(tracker, **job.settings["maps"])

    write_case(job.output.case, job.input.correction, measure)
