"""Calibrate a model's vote on validation events, and tag the test events."""

import numpy as np

from quarkring.learn.archive import write_archive
from quarkring.learn.dataset import Dataset
from quarkring.learn.votes import CHOSEN, is_odd, last, running_votes
from quarkring.tagging.predictions import calibrate_best, predictions
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    dataset, files, choose = Dataset(job.input.dataset), job.input.votes, job.settings["choose"]
    validation, test = (last(running_votes(files, split)) for split in ("validation", "test"))
    generations, calibration = calibrate_best(dataset, validation, is_odd(files), choose)
    write_archive(job.output.calibration, calibration.state().items())
    write_archive(job.output.state, [(CHOSEN, np.array(generations))] * choose)
    np.save(job.output.validation, calibration(validation[generations - 1]))
    tagged = predictions(dataset, test[generations - 1], calibration, job.settings["keep"])
    tagged.to_parquet(job.output.predictions)
