"""Tag every row of a file with a saved model."""

from quarkring.learn.saved_model import load_model
from quarkring.paths import EventSource
from quarkring.tagging.apply import tag_file
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    settings = dict(job.settings)
    model = load_model(settings.pop("model"), settings.pop("trust"))
    events = EventSource(job.input.events[0], settings.pop("tree"))
    tag_file(str(events), job.output.tags, model, **settings)
