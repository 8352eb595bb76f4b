"""Everything that a config asks for, as the Snakefile needs it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from quarkring.memory import machine_bytes
from quarkring.workflow.config.loading import load_config
from quarkring.workflow.plan.aperture import AperturePlan
from quarkring.workflow.plan.apply import ApplyPlan
from quarkring.workflow.plan.steps import Steps
from quarkring.workflow.plan.studies import StudiesPlan
from quarkring.workflow.plan.tagging import TaggingPlan

TARGETS = ("tagging", "aperture", "boundary", "studies")
SHARE_OF_MEMORY = 0.9


class Plan:
    def __init__(self, root: Path, changes: Mapping[str, Any], local: bool = True) -> None:
        defaults = yaml.safe_load((root / "config.yaml").read_bytes())
        self.config = config = load_config(defaults, changes)
        self.local, self.memory_mb = local, None
        if config.memory_gb != "auto":
            self.memory_mb = round(config.memory_gb * 1000)
        elif local:
            self.memory_mb = int(SHARE_OF_MEMORY * machine_bytes() / 1e6)
        self.steps = Steps(root, self.memory_mb)
        self.tagging = TaggingPlan(self.steps, config)
        self.aperture = AperturePlan(self.steps, config)
        self.studies = StudiesPlan(load_config(defaults, {}), self.tagging, self.aperture)
        self.apply = ApplyPlan(self.tagging)
