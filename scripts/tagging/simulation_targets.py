"""Set what the simulation gave beside Belle II's published figures."""

import json

from quarkring.tagging.simulation import compare_with_targets, not_modelled
from quarkring.workflow.job import Job


def main(job: Job) -> None:
    detector = job.input.detector[0]
    targets = compare_with_targets(job.input.counts, detector).to_dict("records")
    content = {"targets": targets, "not_modelled": not_modelled(detector)}
    job.output.targets.write_text(json.dumps(content, indent=1))
