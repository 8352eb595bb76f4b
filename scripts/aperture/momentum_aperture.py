"""Find the momentum aperture of one lattice."""

from quarkring.aperture.acceptance.cases import Case, write_case
from quarkring.aperture.acceptance.momentum import momentum_aperture
from quarkring.aperture.lattice.loading import load_ring
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    def measure() -> Case:
        ring = load_ring(job.input.ring)
        return momentum_aperture(ring, processes=job.threads, audit=True, **job.settings).as_case()

    write_case(job.output.case, job.input.correction, measure)
