"""Calibrate a model's vote on validation events, and tag the test events."""

from quarkring.learn.archive import write_archive
from quarkring.learn.dataset import Dataset
from quarkring.learn.votes import final_vote, is_odd
from quarkring.tagging.predictions import calibrate, predictions
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    dataset, votes = Dataset(job.input.dataset), job.input.votes
    calibration = calibrate(dataset, final_vote(votes, "validation"), is_odd(votes))
    write_archive(job.output.calibration, calibration.state().items())
    predictions(dataset, final_vote(votes, "test"), calibration).to_parquet(job.output.predictions)
