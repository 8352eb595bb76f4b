"""Boost some members, computing their Gram matrices if none were kept."""

from itertools import chain
from typing import TYPE_CHECKING

from quarkring.learn.archive import read_archive, write_archive
from quarkring.learn.dataset import Dataset
from quarkring.learn.ensemble.boosting import train_member
from quarkring.progress import progress
from quarkring.stopwatch import Stopwatch
from quarkring.workflow.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake) as settings:
    dataset, preprocessing_state = (
        Dataset(snakemake.input.dataset),
        read_archive(snakemake.input.projection),
    )
    grams = read_archive(snakemake.input.grams) if snakemake.input.grams else {}
    members = (
        train_member(settings, dataset, preprocessing_state, number, grams.get(str(number))).items()
        for number in progress(settings["members"], what="training", unit="members")
    )
    with Stopwatch(snakemake.output.seconds)("train", after=snakemake.input.seconds or None):
        write_archive(snakemake.output.members, chain.from_iterable(members))
