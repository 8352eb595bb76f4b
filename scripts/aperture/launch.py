"""Place the study's particles so that about half will survive, and audit the tracker."""

import json

from quarkring.aperture.acceptance.launch import launch
from quarkring.aperture.lattice.loading import load_ring
from quarkring.aperture.tracking.audit import audit
from quarkring.aperture.tracking.tracker import Tracker
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    tracker = Tracker(load_ring(job.input.ring), **job.settings["tracking"])
    turns = job.settings["turns"]
    launched = launch(tracker, job.settings["particles"], job.settings["rays"], turns)
    launched.to_parquet(job.output.launched)
    start = tracker.start(launched["x"], launched["y"], launched["y"].max())
    checks = {"audit": audit(tracker, start, turns), "warnings": tracker.warnings(turns)}
    job.output.checks.write_text(json.dumps(checks))
