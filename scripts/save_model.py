"""Put a trained and calibrated model in one file."""

from itertools import chain
from typing import TYPE_CHECKING

from quarkring.learn.archive import read_archive
from quarkring.learn.calibration import Calibration
from quarkring.learn.dataset import Dataset
from quarkring.learn.saved_model import save_model
from quarkring.workflow.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake) as settings:
    save_model(
        snakemake.output.model,
        settings,
        Dataset(snakemake.input.dataset).names,
        Calibration.from_state(read_archive(snakemake.input.calibration)),
        chain.from_iterable(read_archive(path).items() for path in snakemake.input.arrays),
    )
