"""The steering code with which basf2 writes a tagger's inputs, and runs its exported graph."""

from collections.abc import Sequence
from pathlib import Path

from quarkring.learn.track_names import track_variables
from quarkring.tagging.events.layouts import LAYOUTS, Layout

SETTINGS = "# Settings of the exported model."
END = "# End of the settings."


def steering(template: str | Path, features: Sequence[str]) -> str:
    """resources/basf2/steering.py, with the variables of one model."""
    variables = track_variables(features) or ()
    layout = max(LAYOUTS, key=lambda each: _leading(variables, each)).name if variables else None
    before, _, rest = Path(template).read_text("utf-8").partition(SETTINGS)
    lines = [f"    {name!r}," for name in variables or features]
    own = [f"LAYOUT = {layout!r}"]
    return (
        "\n".join([before + SETTINGS, *own, "VARIABLES = [", *lines, "]", END])
        + rest.partition(END)[2]
    )


def _leading(variables: Sequence[str], layout: Layout) -> int:
    """How many of the first variables are the layout's, in its order.

    That tells a model's layout, since dropping keeps the order and added variables come last.
    """
    remaining = iter(layout.variables)
    return sum(name in remaining for name in variables)
