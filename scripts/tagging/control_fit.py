"""Fit each tagger to the control sample, and compare that sample with the simulation."""

import numpy as np
import pandas as pd

from quarkring.learn.dataset import Dataset
from quarkring.report.tables import write_table
from quarkring.tagging.control.comparison import MOST_ROWS, Sample, compare_samples
from quarkring.tagging.control.reading import COMPARED, control_features
from quarkring.tagging.control.spec import ControlSpec
from quarkring.tagging.control.tables import control_tables
from quarkring.tagging.predictions import as_qr, other_taggers
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    given, dataset, rows = job.settings, Dataset(job.input.dataset), pd.read_parquet(job.input.rows)
    taggers = {name: np.load(qr) for name, qr, _ in given["models"]}
    taggers |= {name: as_qr(name, rows[COMPARED + name]) for name in given["compare"]}
    simulated = {name: pd.read_parquet(predictions) for name, _, predictions in given["models"]}
    simulated |= other_taggers(dataset, given["compare"])
    tables = control_tables(rows, taggers, simulated, ControlSpec(**given["control"]))
    test = dataset.rows("test", 0, MOST_ROWS)
    weight = np.broadcast_to(rows.get("weight", 1.0), len(rows))
    tables["comparison"] = compare_samples(
        dataset.names,
        Sample(control_features(job.input.features, len(dataset.names)), taggers, weight),
        Sample(
            test.features, {n: own["qr"].to_numpy() for n, own in simulated.items()}, test.weight
        ),
    )
    for name, table in tables.items():
        write_table(getattr(job.output, name), table)
