"""Check a sample of a quantum model's numbers against the reference engine."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from quarkring.learn.archive import read_archive
from quarkring.learn.audit import SAMPLE_ROWS
from quarkring.learn.dataset import Dataset
from quarkring.registry import model_module
from quarkring.workflow.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake) as settings:
    dataset, arrays = Dataset(snakemake.input.dataset), read_archive(snakemake.input.arrays)
    features = dataset.rows("train", 0, SAMPLE_ROWS).features  # a random sample, as the order is
    verdict = model_module(settings).audit(settings, dataset.names, arrays, features)
    Path(snakemake.output.audit).write_text(json.dumps(verdict))
