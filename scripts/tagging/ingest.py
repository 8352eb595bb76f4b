"""Read event files into a dataset, accounting for every row."""

from quarkring.tagging.events.ingest import ingest
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    events = [*job.input.simulated, *job.input.events]
    ingest(job.output.dataset, events=events, test_events=job.input.test_events, **job.settings)
