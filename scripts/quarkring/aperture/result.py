"""What the results of tracking share: a plot, and the words for how they were tracked."""

from importlib import import_module
from typing import Any, ClassVar


class Plottable:
    # Its function is imported by name, so that a change to a figure reruns no tracking.
    _drawn_by: ClassVar[tuple[str, str]]

    def plot(self, ax: Any = None, **options: Any) -> Any:
        """Draw it on Matplotlib axes, by default the current ones, and return those."""
        ax = import_module("matplotlib.pyplot").gca() if ax is None else ax
        module, function = self._drawn_by
        getattr(import_module(f"quarkring.aperture.{module}"), function)(ax, self, **options)
        return ax


def location(observe: str | float | None) -> str:
    return observe if isinstance(observe, str) else f"s = {observe or 0:g} m"


def dimension(six_d: bool) -> str:
    return "6D" if six_d else "4D"
