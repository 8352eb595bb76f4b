"""Optimise the knobs of one lattice. An interrupted job goes on from its checkpoint."""

import json

from quarkring.aperture.lattice.loading import load_ring
from quarkring.aperture.optimisation.optimise import optimise_aperture
from quarkring.report.tables import write_table
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    ring, output = load_ring(job.input.ring), job.output
    found = optimise_aperture(
        ring, **job.settings, processes=job.threads, checkpoint=job.checkpoint, audit=True
    )
    found.ring.save(output.ring)
    found.ring.save(output.mat)
    output.lattices.mkdir()
    for number in filter(None, found.finalists["evaluation"]):
        found.lattice(number).save(output.lattices / f"{number}.json")
    for name in ("summary", "strengths", "history", "finalists"):
        write_table(getattr(output, name), getattr(found, name))
    write_table(output.apertures, found.apertures["summary"])
    write_table(output.points, found.apertures["points"])
    said = ("verdict", "refitted", "warnings", "improved", "method", "audits")
    output.outcome.write_text(json.dumps({name: getattr(found, name) for name in said}))
