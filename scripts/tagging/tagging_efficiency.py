"""Measure each tagger's ε_eff, in total and by bin, and compare the taggers in pairs."""

import pandas as pd

from quarkring.learn.dataset import Dataset
from quarkring.report.tables import write_table
from quarkring.tagging.classification import classification_scores
from quarkring.tagging.predictions import other_taggers
from quarkring.tagging.scores import differences, efficiencies
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    n_train = dict(job.settings["n_train"])
    taggers = dict(zip(n_train, map(pd.read_parquet, job.input.predictions), strict=True))
    taggers |= other_taggers(Dataset(job.input.dataset), job.settings["compare"])
    summary, bins = efficiencies(
        taggers, n_train, job.settings["n_validation"], job.settings["bins"]
    )
    if not job.settings["is_flavour"]:
        scores = pd.DataFrame(map(classification_scores, taggers.values()))
        summary = summary.join(scores[~summary["failed"]])
    write_table(job.output.summary, summary)
    write_table(job.output.bins, bins)
    write_table(job.output.differences, differences(taggers, job.settings["bins"]))
