"""Decay B mesons with Pythia and pass them through the parametrised detector."""

from quarkring.tagging.simulation import simulate
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    simulate(job.output.events, job.output.counts, detector=job.input.detector[0], **job.settings)
