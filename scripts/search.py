"""Find the aperture of one lattice at one momentum offset."""

from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from quarkring.aperture.acceptance.search import find_aperture
from quarkring.aperture.acceptance.tables import write_case
from quarkring.aperture.lattice.rings import load_ring
from quarkring.workflow.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake) as settings:
    ring = load_ring(snakemake.input.ring)
    with threadpool_limits(1):  # the job's threads are for tracking, whose results ignore them
        write_case(
            snakemake.output.case,
            lambda: find_aperture(ring, processes=snakemake.threads, **settings),
        )
