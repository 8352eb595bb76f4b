"""Run the script of a rule that makes a cached step."""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

sys.path.insert(0, snakemake.scriptdir)  # an installed copy of the library must not hide this one

from quarkring.workflow.job import run_step

run_step(snakemake)
