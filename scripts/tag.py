"""Tag every row of a file with a saved model."""

from typing import TYPE_CHECKING

from quarkring.learn.saved_model import load_model
from quarkring.tagging.apply import tag_file
from quarkring.workflow.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake):
    model = load_model(snakemake.input.model)
    tag_file(snakemake.input.events, snakemake.output.tags, model.features, model.decision_function)
