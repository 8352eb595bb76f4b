"""Describe each ensemble's kernel: its scale, concentration, spectrum and alignment."""

import pandas as pd

from quarkring.learn.archive import read_archives
from quarkring.learn.dataset import Dataset
from quarkring.learn.ensemble.description import describe
from quarkring.learn.ensemble.model import EnsembleModel
from quarkring.report.tables import write_table
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    dataset = Dataset(job.input.dataset)
    found = {
        name: describe(EnsembleModel(settings, dataset.names, read_archives(files)), dataset)
        for name, settings, files in job.settings["models"]
    }
    for table in ("kernels", "spectra", "scales"):
        joined = pd.concat({name: own[table] for name, own in found.items()}, names=["model"])
        write_table(getattr(job.output, table), joined.reset_index("model"))
