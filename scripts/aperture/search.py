"""Find the aperture of one lattice at one momentum offset."""

from threadpoolctl import threadpool_limits

from quarkring.aperture.acceptance.search import find_aperture
from quarkring.aperture.acceptance.tables import write_case
from quarkring.aperture.lattice.loading import load_ring
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    ring = load_ring(job.input.ring)
    with threadpool_limits(1):  # the job's threads are for tracking, whose results ignore them
        write_case(
            job.output.case,
            lambda: find_aperture(ring, processes=job.threads, **job.settings),
        )
