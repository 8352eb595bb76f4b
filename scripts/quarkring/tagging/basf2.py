"""The steering code with which basf2 writes a tagger's inputs, and runs its exported graph."""

from collections.abc import Sequence
from pathlib import Path

from quarkring.learn.track_names import track_variables
from quarkring.tagging.events.layouts import DEEP_FLAVOR_TAGGER, FLAVOR_CLASS

SETTINGS = "# Settings of the exported model."
END = "# End of the settings."


def steering(template: str | Path, features: Sequence[str]) -> str:
    """resources/basf2/steering.py, with the variables of one model."""
    variables = track_variables(features) or ()
    only_there = set(FLAVOR_CLASS.variables) - {*DEEP_FLAVOR_TAGGER.variables, "pionID"}
    mixed = "nPXDHits/2" in variables or len(only_there & set(variables)) > len(only_there) / 2
    before, _, rest = Path(template).read_text("utf-8").partition(SETTINGS)
    lines = [f"    {name!r}," for name in variables or features]
    own = [f"LAYOUT = {'FlavorClass' if mixed else 'DeepFlavorTagger' if variables else None!r}"]
    return (
        "\n".join([before + SETTINGS, *own, "VARIABLES = [", *lines, "]", END])
        + rest.partition(END)[2]
    )
