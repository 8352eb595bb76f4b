"""Figures of frequency maps, and resonance lines."""

from itertools import product
from math import gcd
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from quarkring.aperture.acceptance.groups import MM, conditions, offset_label, short
from quarkring.errors import check_choice
from quarkring.report.style import BLACK, BLUE, VERMILION, figure

HIGHEST_ORDER = 5
COLOURS: dict[str, Any] = {"cmap": "turbo", "vmin": -10, "vmax": -2, "rasterized": True}
DIFFUSION = "diffusion index, log₁₀ √(Δνx² + Δνy²)"
AXES = {"x": (MM, "x (mm)"), "y": (MM, "y (mm)"), "dp": (100, "δ (%)")}
PLANES = {"dp": ("x", "y"), "y": ("dp", "x"), "x": ("dp", "y")}  # by what is left out


def draw_result(axes: Axes, found: pd.DataFrame, kind: str = "map") -> None:
    """`kind` is "map", over the two of x, y and δ that vary most, or "footprint"."""
    check_choice("kind", kind, ("map", "footprint"))
    if kind == "footprint":
        drawn = draw_footprint(axes, found)
    else:
        fixed = min(PLANES, key=lambda name: found[name].nunique())
        drawn = draw_map(axes, found, *PLANES[fixed])
    axes.figure.colorbar(drawn, ax=axes, label=DIFFUSION)
    tracked = conditions(found.attrs["turns"], "4D", found.attrs["location"])
    offsets = found["dp"].unique()
    axes.set_title(f"{offset_label(offsets[0])}, {tracked}" if len(offsets) == 1 else tracked)


def plot_maps(path: str | Path, tunes: pd.DataFrame) -> None:
    """One lattice's two maps, their footprints, and its tunes along each axis."""
    first, parts = tunes.iloc[0], dict(list(tunes.groupby("part")))
    with figure(path, 10, 9.6) as canvas:
        maps, footprints, lines = np.asarray(canvas.subfigures(3, height_ratios=[3, 3.6, 2.4]))
        planes = (("x-y", "x", "y", "on momentum"), ("x-dp", "dp", "x", "off momentum"))
        upper, lower = maps.subplots(1, 2), footprints.subplots(1, 2)
        for above, below, (part, across, up, title) in zip(upper, lower, planes, strict=True):
            drawn = draw_map(above, parts[part], across, up)
            draw_footprint(below, parts[part])
            above.set_title(title)
        for row, panels in ((maps, upper), (footprints, lower)):
            row.colorbar(drawn, ax=panels, label=DIFFUSION)
        for axes, name in zip(lines.subplots(1, 3, sharey=True), AXES, strict=True):
            factor, label = AXES[name]
            own = _unwrapped(parts[name])
            axes.plot(factor * own[name], own["tune_x"], ".", ms=3, color=BLUE, label="νx")
            axes.plot(factor * own[name], own["tune_y"], ".", ms=3, color=VERMILION, label="νy")
            axes.set_xlabel(label)
        lines.axes[0].set_ylabel("fractional tune")
        lines.legend(*axes.get_legend_handles_labels(), loc="outside right center")
        tracked = conditions(first["turns"], first["dimension"], first["location"])
        canvas.suptitle(f"{short(first['lattice'])}: {tracked}", size="medium")


def draw_map(axes: Axes, tunes: pd.DataFrame, across: str, up: str) -> Any:
    """Cells if the particles form a grid, and dots otherwise. Lost particles are left blank."""
    (x_factor, x_label), (y_factor, y_label) = AXES[across], AXES[up]
    axes.set(xlabel=x_label, ylabel=y_label)
    columns, rows = tunes[across].nunique(), tunes[up].nunique()
    if min(columns, rows) > 1 and columns * rows == len(tunes):
        grid = tunes.pivot_table("diffusion", up, across, dropna=False)
        return axes.pcolormesh(x_factor * grid.columns, y_factor * grid.index, grid, **COLOURS)
    x, y = x_factor * tunes[across], y_factor * tunes[up]
    return axes.scatter(x, y, 10, tunes["diffusion"], lw=0, **COLOURS)


def draw_footprint(axes: Axes, tunes: pd.DataFrame) -> Any:
    alive = _unwrapped(tunes.dropna(subset="diffusion")).sort_values("diffusion", ascending=False)
    drawn = axes.scatter(alive["tune_x"], alive["tune_y"], 3, alive["diffusion"], lw=0, **COLOURS)
    if len(alive):
        # A few chaotic particles have tunes anywhere, and would hide the rest.
        low, high = np.percentile(alive[["tune_x", "tune_y"]], [1, 99], axis=0)
        margin = np.maximum(0.15 * (high - low), 0.01)
        x, y = np.transpose([low - margin, high + margin])
        axes.set(xlim=x, ylim=y)
    draw_resonances(axes)
    axes.set(xlabel="νx", ylabel="νy")
    return drawn


def _unwrapped(tunes: pd.DataFrame) -> pd.DataFrame:
    """Each tune within a half of their circular mean, so that they run on across a whole number."""
    changed = {}
    for name in ("tune_x", "tune_y"):
        centre = np.angle(np.exp(2j * np.pi * tunes[name]).sum()) / (2 * np.pi) % 1
        changed[name] = (tunes[name] - centre + 0.5) % 1 + centre - 0.5
    return tunes.assign(**changed)


def resonances(x: tuple[float, float], y: tuple[float, float]) -> list[tuple[int, int, int]]:
    """Each (m, n, p) of a line m νx + n νy = p that crosses a rectangle, in its lowest order."""
    lines = []
    for m, n in product(range(HIGHEST_ORDER + 1), range(-HIGHEST_ORDER, HIGHEST_ORDER + 1)):
        if (m > 0 or n > 0) and m + abs(n) <= HIGHEST_ORDER:
            corners = [m * a + n * b for a in x for b in y]
            crossed = range(int(np.ceil(min(corners))), int(np.floor(max(corners))) + 1)
            lines += [(m, n, p) for p in crossed if gcd(m, n, p) == 1]
    return lines


def draw_resonances(axes: Axes) -> None:
    """Lower orders are darker, and skew resonances, of odd n, are dashed."""
    x, y = axes.get_xlim(), axes.get_ylim()
    for m, n, p in resonances(x, y):
        order, ends = m + abs(n), np.array(x if n else y)
        line = (ends, (p - m * ends) / n) if n else ([p / m] * 2, ends)
        look: Any = {
            "lw": 1.5 - 0.22 * order,
            "alpha": 1 - 0.13 * order,
            "ls": "--" if n % 2 else "-",
        }
        axes.plot(*line, color=BLACK, zorder=0.8, **look)
    axes.set(xlim=x, ylim=y)
    axes.grid(False)
