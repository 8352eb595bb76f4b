"""Judge each claim of the papers by the measured points."""

from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from quarkring.report.tables import write_table
from quarkring.studies.claims import check_claims
from quarkring.studies.points import read_points
from quarkring.workflow.job import job, shipped

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    claims = yaml.safe_load(shipped(snakemake, "claims.yaml").read_bytes())
    studies = {Path(path).stem: read_points(path) for path in snakemake.input.points}
    write_table(snakemake.output.table, check_claims(claims, studies))
