"""Gather the importances, slice the kept columns, and combine our taggers with others."""

import numpy as np
import pandas as pd

from quarkring.learn.dataset import Dataset
from quarkring.report.tables import read_table, write_table
from quarkring.tagging.predictions import other_outputs, other_taggers
from quarkring.tagging.review import combination, in_slices
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    given, dataset = job.settings, Dataset(job.input.dataset)
    ours = dict(zip(given["models"], map(pd.read_parquet, job.input.predictions), strict=True))
    others = other_taggers(dataset, given["compare"])
    kept = pd.read_parquet(dataset.identifiers)[given["keep"]][: dataset.sizes["test"]]
    write_table(job.output.slices, in_slices(ours | others, kept.astype(float), given["bins"]))
    pairs = [
        {"model": model, "other": other}
        | combination(
            dataset,
            [np.load(file), validation],
            [tags["qr"].to_numpy(), others[other]["qr"].to_numpy()],
            given["bins"],
        )
        for other, validation in other_outputs(dataset, given["compare"], "validation").items()
        for (model, tags), file in zip(ours.items(), job.input.validation, strict=True)
    ]
    write_table(
        job.output.combined, pd.DataFrame(pairs) if pairs else pd.DataFrame(columns=["model"])
    )
    tables = [read_table(file).assign(model=name) for name, file in given["importance"]]
    columns = ["model", "feature", "importance", "importance_err"]
    write_table(
        job.output.importance, pd.concat(tables or [pd.DataFrame(columns=columns)])[columns]
    )
