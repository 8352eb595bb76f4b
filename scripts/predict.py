"""Take some members' decisions on the rows that are scored."""

from typing import TYPE_CHECKING

import numpy as np

from quarkring.learn.archive import read_archive
from quarkring.learn.dataset import Dataset
from quarkring.learn.ensemble.members import StoredMembers
from quarkring.learn.ensemble.predictor import EnsemblePredictor
from quarkring.learn.preprocessing import Preprocessing
from quarkring.learn.votes import write_votes
from quarkring.registry import make_kernel
from quarkring.stopwatch import Stopwatch
from quarkring.workflow.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake) as settings:
    preprocessing_state = read_archive(snakemake.input.projection)
    projection = Preprocessing.from_state(preprocessing_state)
    members = StoredMembers(read_archive(snakemake.input.members))
    predictor = EnsemblePredictor(
        make_kernel(settings["kernel"], preprocessing_state), members, settings["vote"] == "margin"
    )
    with Stopwatch(snakemake.output.seconds)("vote"):
        write_votes(
            snakemake.output.votes,
            Dataset(snakemake.input.dataset),
            settings["rows"],
            lambda features: predictor.decisions(projection(features)),
            np.array([member.alphas for member in members]),
        )
