"""Train a model that needs no Gram matrix, and take its votes."""

from typing import TYPE_CHECKING

from quarkring.learn.archive import write_archive
from quarkring.learn.dataset import Dataset
from quarkring.learn.votes import write_votes
from quarkring.registry import model_module
from quarkring.stopwatch import Stopwatch
from quarkring.workflow.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake) as settings:
    dataset, kind = Dataset(snakemake.input.dataset), model_module(settings)
    timed = Stopwatch(snakemake.output.seconds)
    with timed("train"):
        arrays = kind.fit(settings, dataset)
    write_archive(snakemake.output.arrays, arrays.items())
    vote = kind.voter(settings, dataset.names, arrays)
    with timed("vote"):
        write_votes(snakemake.output.votes, dataset, settings["rows"], vote)
