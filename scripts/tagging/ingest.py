"""Read event files into a dataset, accounting for every row."""

from quarkring.paths import EventSource
from quarkring.tagging.events.ingest import ingest
from quarkring.workflow.job import Job


def _with_trees(files: list[str], trees: list[str | None]) -> list[str]:
    return [str(EventSource(file, tree)) for file, tree in zip(files, trees, strict=True)]


def main(job: Job) -> None:
    settings = dict(job.settings)
    events = [*job.input.simulated, *_with_trees(job.input.events, settings.pop("trees"))]
    test_events = _with_trees(job.input.test_events, settings.pop("test_trees"))
    ingest(job.output.dataset, events=events, test_events=test_events, **settings)
