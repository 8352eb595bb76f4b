"""Track a share of the particles."""

import pandas as pd

from quarkring.aperture.lattice.loading import load_ring
from quarkring.aperture.study.labelling import track
from quarkring.aperture.tracking.tracker import Tracker
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    tracker = Tracker(load_ring(job.input.ring), **job.settings["tracking"])
    part, parts = job.settings["part"]
    launched = pd.read_parquet(job.input.launched)
    tracked = track(tracker, launched.iloc[part::parts], job.settings["turns"], launched["y"].max())
    tracked.to_parquet(job.output.tracked, index=True)
