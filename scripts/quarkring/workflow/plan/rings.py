"""The steps that load the config's lattices, which `aperture` and `boundary` share."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from quarkring.aperture.lattice.formats.request import TIME_LIMIT
from quarkring.aperture.lattice.includes import lattice_files
from quarkring.paths import find_files
from quarkring.resources import fixed_resources
from quarkring.workflow.config.sections import ApertureConfig
from quarkring.workflow.plan.steps import Step, Steps

MADX_WORKER = "quarkring.aperture.lattice.formats.madx.worker"  # runs in a process of its own
SECONDS_PER_TURN = 1e-3  # of one particle in a large ring, if AT has to track it


def lattices(settings: ApertureConfig) -> dict[str, str]:
    """Each lattice's name, and its file or "builtin"."""
    return lattice_names(
        [
            file
            for entry in settings.lattice
            for file in ([entry] if entry == "builtin" else find_files("aperture.lattice", [entry]))
        ]
    )


def lattice_names(files: Sequence[str]) -> dict[str, str]:
    """Stems or, where those collide, the part of the path that tells the files apart."""
    files = list(dict.fromkeys(files))
    whole = [Path(file).absolute() for file in files]
    common = os.path.commonpath([path.parent for path in whole])
    stems = Counter(path.stem for path in whole)
    return {
        path.stem if stems[path.stem] == 1 else str(path.relative_to(common)): file
        for path, file in zip(whole, files, strict=True)
    }


def plan_ring(steps: Steps, settings: ApertureConfig, file: str) -> Step:
    builtin = file == "builtin"
    path = steps.resource("ring/builtin.json") if builtin else file
    called = [str(other) for other in lattice_files(Path(path))[1:]]
    return steps.add(
        "ring",
        re.sub(r"\W+", "_", Path(file).stem, flags=re.ASCII)[:40],
        {"name": file, "load": {} if builtin else settings.load.model_dump(exclude_none=True)},
        files={"lattice": [path], "called": called},
        modules=[MADX_WORKER],
        resources=fixed_resources(500, settings.load.time_limit or TIME_LIMIT),
    )


def ring_files(ring: Step) -> list[str]:
    return [*ring.files["lattice"], *ring.files["called"]]
