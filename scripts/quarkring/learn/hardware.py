"""What a trained quantum model would cost on hardware."""

from collections.abc import Sequence
from typing import Any

from quarkring import registry
from quarkring.learn.archive import read_archives
from quarkring.learn.model import Settings

USUAL_SHOTS = 1024


def hardware_cost(settings: Settings, state_files: Sequence[str]) -> dict[str, Any]:
    """The number of circuits for `training` and `per_event`, and the `shots` of each.

    `assumed` is true for a model with exact probabilities, which is given `USUAL_SHOTS`.
    """
    state = read_archives(state_files)
    cost = registry.load(settings["type"], "hardware").hardware_cost(settings, state)
    return cost | {"shots": cost["shots"] or USUAL_SHOTS, "assumed": not cost["shots"]}
