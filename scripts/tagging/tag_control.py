"""Tag the control sample with one model."""

import numpy as np

from quarkring.fast.threads import slices
from quarkring.learn.dataset import BATCH_ROWS
from quarkring.learn.input_summary import SAMPLE_ROWS
from quarkring.learn.saved_model import load_model
from quarkring.tagging.control.reading import control_features
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    model = load_model(job.input.model, trust=True)  # this run has made it
    features = control_features(job.input.features, len(model.features))
    if job.settings["check_inputs"]:
        model.check_inputs(features[:: -(-len(features) // SAMPLE_ROWS)], "The control sample")
    parts = [model.tag_read_rows(np.array(features[p])) for p in slices(len(features), BATCH_ROWS)]
    np.save(job.output.qr, np.concatenate(parts))
