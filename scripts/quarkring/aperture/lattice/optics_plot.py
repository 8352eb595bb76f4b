"""The figure of a ring's magnets and optics."""

from pathlib import Path

import at
import numpy as np
from matplotlib.axes import Axes

from quarkring.aperture.lattice.rings import divisible, full_turn
from quarkring.report.style import BLACK, BLUE, GREEN, ORANGE, PURPLE, SKY, VERMILION, figure

MM = 1e3
OPTICS_POINTS = 600


def plot_optics(path: str | Path, ring: at.Lattice) -> None:
    """Magnets, beta functions and dispersion over one cell, or all of a ring given whole."""
    ring = full_turn(ring)
    cell = ring[: len(ring) // ring.cells]
    length = ring.circumference / ring.cells
    fine = _sliced(cell, length / OPTICS_POINTS) + ring[len(cell) :]
    _, _, along = fine.get_optics(range(len(fine) - len(ring) + len(cell) + 1))
    with figure(path, 7.6, 4.4) as canvas:
        magnets, beta, dispersion = canvas.subplots(3, sharex=True, height_ratios=[1, 5, 3])
        draw_magnets(magnets, cell)
        beta.plot(along.s_pos, along.beta[:, 0], color=BLUE, lw=1.2, label="horizontal β")
        beta.plot(along.s_pos, along.beta[:, 1], color=VERMILION, lw=1.2, label="vertical β")
        beta.set(ylabel="β (m)", ylim=(0, None))
        dispersion.plot(along.s_pos, MM * along.dispersion[:, 0], color=BLACK, lw=1.2)
        dispersion.set(ylabel="dispersion (mm)", xlim=(0, length))
        dispersion.set_xlabel(f"s (m), one of {ring.cells} cells" if ring.cells > 1 else "s (m)")
        canvas.legend(loc="outside upper center", ncols=6)


def _sliced(cell: at.Lattice, step: float) -> at.Lattice:
    """The cell in pieces of about `step` metres, so that curves are smooth inside elements."""
    pieces: list[at.Element] = []
    for element in cell:
        count = int(element.Length / step)
        pieces += (
            element.divide([1 / count] * count) if count > 1 and divisible(element) else [element]
        )
    sliced = cell.copy()
    sliced[:] = pieces
    return sliced


def draw_magnets(axes: Axes, cell: at.Lattice) -> None:
    """Bends on the line; focusing quadrupoles and sextupoles above it, defocusing ones below."""
    starts = cell.get_s_pos(range(len(cell)))
    total_bend = sum(getattr(element, "BendingAngle", 0) for element in cell)
    bars: dict[tuple[str, str], list[tuple[float, float, float, float]]] = {}
    for start, element in zip(starts, cell, strict=True):
        field = np.pad(getattr(element, "PolynomB", []), (0, 3))
        if angle := getattr(element, "BendingAngle", 0):
            kind = ("bend", SKY) if angle * total_bend >= 0 else ("reverse bend", PURPLE)
            bottom, height = -0.5, 1.0
        elif field[1]:
            kind, bottom, height = ("quadrupole", ORANGE), 0.0, np.sign(field[1])
        elif field[2]:
            kind, bottom, height = ("sextupole", GREEN), 0.0, 0.75 * np.sign(field[2])
        else:
            continue
        bars.setdefault(kind, []).append((start, height, element.Length, bottom))
    for (name, shade), rows in sorted(bars.items()):
        # The edge keeps a thin magnet visible.
        axes.bar(*np.transpose(rows), align="edge", color=shade, ec=shade, lw=0.7, label=name)
    axes.axhline(0, color="0.5", lw=0.5, zorder=0)
    axes.set_axis_off()
