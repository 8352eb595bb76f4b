"""Track a share of the particles with Accelerator Toolbox."""

from typing import TYPE_CHECKING

import pandas as pd

from quarkring.aperture.lattice.rings import load_ring
from quarkring.aperture.study.labelling import track
from quarkring.aperture.tracking.tracker import Tracker
from quarkring.workflow.job import job

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with job(snakemake) as settings:
    tracker = Tracker(load_ring(snakemake.input.ring), **settings["tracking"])
    part, parts = settings["part"]
    share = pd.read_parquet(snakemake.input.launched).iloc[part::parts]
    track(tracker, share, settings["turns"]).to_parquet(snakemake.output.tracked, index=True)
