"""Load a lattice file as one full turn, and find its optics."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from quarkring.aperture.lattice.rings import load_ring, optics
from quarkring.errors import UserError
from quarkring.workflow.job import job, shipped

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake) as settings:
    lattice = next(iter(snakemake.input), shipped(snakemake, "ring/builtin.json"))
    ring = load_ring(lattice, **settings["load"])
    ring.name = next(iter(snakemake.input), "builtin")  # for messages; error seeds share their own
    figures = None
    with suppress(UserError):  # an unstable ring has no optics, and whatever tracks it says so
        figures = optics(ring)
    Path(snakemake.output.optics).write_text(json.dumps(figures))
    ring.save(snakemake.output.ring)
