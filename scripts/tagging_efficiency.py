"""Measure each tagger's ε_eff, in total and by bin, and compare the taggers in pairs."""

from typing import TYPE_CHECKING

import pandas as pd

from quarkring.learn.dataset import Dataset
from quarkring.report.tables import write_table
from quarkring.tagging.predictions import other_taggers
from quarkring.tagging.scores import differences, efficiencies
from quarkring.workflow.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake) as settings:
    n_train = dict(settings["models"])
    taggers = dict(zip(n_train, map(pd.read_parquet, snakemake.input.predictions), strict=True))
    taggers |= other_taggers(Dataset(snakemake.input.dataset), settings["compare"])
    summary, bins = efficiencies(taggers, n_train, settings["n_validation"], settings["bins"])
    write_table(snakemake.output.summary, summary)
    write_table(snakemake.output.bins, bins)
    write_table(snakemake.output.differences, differences(taggers, settings["bins"]))
