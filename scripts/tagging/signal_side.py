"""Give simulated tag sides a signal B, with mixing, a resolution and background."""

import numpy as np
import pandas as pd

from quarkring.tagging.control.toy import signal_side
from quarkring.tagging.events.layouts import LABEL
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    events = pd.read_parquet(list(job.input.events))
    flavour, random = events.pop(LABEL).to_numpy(), np.random.default_rng(job.settings["seed"])
    events.join(signal_side(flavour, random)).to_parquet(job.output.events)
