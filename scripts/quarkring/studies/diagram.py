"""Drawing a circuit of qubits or of modes."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from quarkring.report.style import tint

WIDEST = 26  # in wire spacings; what follows is left to the table
HALF_HEIGHT, GAP = 0.4, 0.14
SPACING = 0.4  # inches between wires
LONGEST_NOTE = 12


class Gate(NamedTuple):
    name: str
    targets: tuple[int, ...]
    control: int | None = None
    parameters: str = ""
    takes_data: bool = False

    @property
    def note(self) -> str:
        short = len(self.parameters) <= LONGEST_NOTE
        return "" if not self.takes_data else self.parameters if short else "f(x)"

    @property
    def width(self) -> float:
        if self.name == "X" and self.control is not None:
            return 0.36
        return 0.3 + max(0.19 * len(self.name), 0.14 * len(self.note), 0.3)

    @property
    def span(self) -> range:
        wires = [*self.targets, *([] if self.control is None else [self.control])]
        return range(min(wires), max(wires) + 1)


def lay_out(gates: Sequence[Gate], wires: int) -> tuple[list[float], float]:
    """The centres of the first gates, as many as fit, each as far left as may be; and the end."""
    free, centres = [0.3] * wires, []
    for gate in gates:
        left = max(free[wire] for wire in gate.span)
        if left + gate.width > WIDEST:
            break
        centres.append(left + gate.width / 2)
        free[gate.span.start : gate.span.stop] = [left + gate.width + GAP] * len(gate.span)
    return centres, max(free) + 0.2


def draw(axes: Axes, gates: Sequence[Gate], wires: Sequence[str], colour: str) -> None:
    """Gates that take the data are shaded."""
    centres, end = lay_out(gates, len(wires))
    for wire, name in enumerate(wires):
        axes.plot([0, end], [wire, wire], color="0.35", lw=0.7, zorder=0)
        axes.text(-0.15, wire, name, ha="right", va="center", size=8)
        if len(centres) < len(gates):
            axes.text(end + 0.1, wire, "⋯", va="center")
    for gate, x in zip(gates, centres, strict=False):
        axes.plot([x, x], [gate.span[0], gate.span[-1]], color=colour, lw=1, zorder=1)
        if gate.control is not None:
            axes.plot(x, gate.control, "o", color=colour, ms=4.5)
        if gate.name == "X" and gate.control is not None:
            axes.plot(x, gate.targets[0], "o", mfc="white", mec=colour, ms=9)
            axes.plot(x, gate.targets[0], "+", color=colour, ms=9)
        elif len(gate.targets) == len(gate.span):
            _box(axes, gate, x, gate.span[0], gate.span[-1], colour)
        else:
            for target in gate.targets:
                _box(axes, gate, x, target, target, colour)
    axes.set(xlim=(-1.3, end + 0.7), ylim=(len(wires) - 0.5, -0.5), aspect=1)
    axes.set_axis_off()


def _box(axes: Axes, gate: Gate, x: float, top: int, bottom: int, colour: str) -> None:
    corner, height = (x - gate.width / 2, top - HALF_HEIGHT), bottom - top + 2 * HALF_HEIGHT
    face = tint(colour, 0.75) if gate.takes_data else "white"
    axes.add_patch(Rectangle(corner, gate.width, height, fc=face, ec=colour, lw=0.9, zorder=2))
    middle = (top + bottom) / 2
    axes.text(x, middle - 0.14 * bool(gate.note), gate.name, ha="center", va="center", size=8)
    axes.text(x, middle + 0.2, gate.note, ha="center", va="center", size=6)
