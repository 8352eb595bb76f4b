"""Give a ring one seed of errors, and correct it."""

from quarkring.aperture.acceptance.cases import Case, store_case
from quarkring.aperture.lattice.equilibrium import emittances
from quarkring.aperture.lattice.error_seeds.seed import error_seed
from quarkring.aperture.lattice.loading import load_ring
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    made = error_seed(load_ring(job.input.ring), **job.settings)
    made.ring.name += f", seed {job.settings['seed']}"  # for messages
    made.ring.save(job.output.ring)
    summary = made.residuals | ({} if made.fault else emittances(made.ring))
    words = {"instruments": made.instruments.description, "fault": made.fault}
    tables = {"instruments": made.instruments.table(made.ring)}
    store_case(job.output.case, Case(summary | words, tables))
