"""Put the workflow inside the wheel's library, without a second copy of the library."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

WORKFLOW = (
    "Snakefile",
    "config.yaml",
    "envs/conda.yaml",
    "profiles",
    "resources",
    "rules",
    "scripts/*.py",
    *(f"scripts/{name}/*.py" for name in ("aperture", "learn", "report", "studies", "tagging")),
)


class WorkflowHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        for pattern in WORKFLOW:
            for path in Path(self.root).glob(pattern):
                target = Path("quarkring", "packaged", path.relative_to(self.root))
                build_data["force_include"][str(path)] = str(target)
