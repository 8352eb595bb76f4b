"""Find the aperture of one lattice at one momentum offset."""

from quarkring.aperture.acceptance.search import find_aperture
from quarkring.aperture.acceptance.tables import write_case
from quarkring.aperture.lattice.loading import load_ring
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    ring = load_ring(job.input.ring)
    write_case(
        job.output.case,
        lambda: find_aperture(ring, processes=job.threads, audit=True, **job.settings),
    )
