"""Measure an ensemble's ε_eff at each number of members and generations."""

from typing import TYPE_CHECKING

from quarkring.learn.dataset import Dataset
from quarkring.learn.votes import running_votes
from quarkring.report.tables import write_table
from quarkring.tagging.scores import curve
from quarkring.workflow.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake) as settings:
    votes = running_votes(snakemake.input.votes, "test")
    table = curve(Dataset(snakemake.input.dataset), votes, settings["bins"])
    write_table(snakemake.output.curve, table)
