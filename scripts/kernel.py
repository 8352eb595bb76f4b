"""Compute and keep the Gram matrices of some members."""

from typing import TYPE_CHECKING

from quarkring.learn.archive import read_archive, write_archive
from quarkring.learn.dataset import Dataset
from quarkring.learn.preprocessing import Preprocessing
from quarkring.registry import make_kernel
from quarkring.stopwatch import Stopwatch
from quarkring.workflow.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake) as settings:
    dataset, preprocessing_state = (
        Dataset(snakemake.input.dataset),
        read_archive(snakemake.input.projection),
    )
    projection, kernel = (
        Preprocessing.from_state(preprocessing_state),
        make_kernel(settings["kernel"], preprocessing_state),
    )
    grams = (
        (str(number), kernel(projection(dataset.member(number, settings["events"]).features)))
        for number in settings["members"]
    )
    with Stopwatch(snakemake.output.seconds)("train"):
        write_archive(snakemake.output.grams, grams)
