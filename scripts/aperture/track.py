"""Track a share of the particles with Accelerator Toolbox."""

import pandas as pd

from quarkring.aperture.lattice.loading import load_ring
from quarkring.aperture.study.labelling import track
from quarkring.aperture.tracking.tracker import Tracker
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    tracker = Tracker(load_ring(job.input.ring), **job.settings["tracking"])
    part, parts = job.settings["part"]
    share = pd.read_parquet(job.input.launched).iloc[part::parts]
    track(tracker, share, job.settings["turns"]).to_parquet(job.output.tracked, index=True)
