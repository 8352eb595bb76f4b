"""Take the checksums of the event files, for the record."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from quarkring.workflow.digests import checksum
from quarkring.workflow.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    sums = {name: checksum(Path(name)) for name in snakemake.input.files}
    Path(snakemake.output.checksums).write_text(json.dumps(sums))
