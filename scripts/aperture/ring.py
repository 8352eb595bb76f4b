"""Load a lattice file as one full turn, and find its optics."""

import json
from contextlib import suppress

from quarkring.aperture.lattice.loading import read_ring
from quarkring.aperture.lattice.rings import optics
from quarkring.errors import UserError
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    loaded = read_ring(job.input.lattice[0], **job.settings["load"])
    job.output.loaded.write_text(json.dumps(loaded.summary()))
    ring = loaded.ring
    ring.name = job.settings["name"]  # for messages; error seeds share their own
    figures = None
    with suppress(UserError):  # an unstable ring has no optics, and whatever tracks it says so
        figures = optics(ring)
    job.output.optics.write_text(json.dumps(figures))
    ring.save(job.output.ring)
