"""Figures of the apertures of many lattices and momentum offsets."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.lines import Line2D

from quarkring.report.style import BLACK, BLUE, PALETTE, SKY, YELLOW, figure

MM = 1e3
LINE_COLOURS = [colour for colour in PALETTE if colour != YELLOW]  # too pale for a thin line
MOST_LINES = len(LINE_COLOURS)  # more lattices than this are drawn as bands
BANDS = ((5, 95, 0.3), (25, 75, 0.6))  # percentiles and opacity
BAND_RAYS = 181  # in the half plane
MOST_MAPS = 6
LONGEST_NAME = 36


def plot_overlay(path: str | Path, points: pd.DataFrame) -> None:
    """A panel for each `dp`: the boundary of each lattice, or percentile bands over many."""
    lattices = list(points["lattice"].unique())
    offsets = sorted(points["dp"].unique())
    both_halves = bool((points["y"] < 0).any())
    columns = len(offsets) if len(offsets) <= 3 else min(int(np.ceil(len(offsets) ** 0.5)), 4)
    rows = -(-len(offsets) // columns)
    width = {1: 6.4, 2: 4.4, 3: 3.3, 4: 2.7}[columns]
    height = width * (0.75 if both_halves else 0.56)
    with figure(path, width * columns, height * rows + 1.0) as canvas:
        panels = canvas.subplots(rows, columns, squeeze=False, sharex=True, sharey=True).ravel()
        for axes, dp in zip(panels, offsets, strict=False):
            boundaries = {
                name: _whole(boundary) if both_halves else boundary.sort_values("angle")
                for name, boundary in points[points["dp"] == dp].groupby("lattice", sort=False)
            }
            if len(lattices) > MOST_LINES:
                _draw_bands(axes, list(boundaries.values()), both_halves)
            else:
                for name, boundary in boundaries.items():
                    _draw_boundary(axes, boundary, LINE_COLOURS[lattices.index(name)])
            axes.plot(0, 0, "+", color=BLACK, clip_on=False)
            axes.set_title(f"dp = {100 * dp:+.3g}%" if dp else "on momentum")
        for index in range(len(offsets), len(panels)):
            panels[index].remove()
            panels[index - columns].tick_params(labelbottom=True)
        if not both_halves:
            panels[0].set_ylim(bottom=0)
        canvas.supxlabel("x from the closed orbit (mm)", size="medium")
        canvas.supylabel("y (mm)", size="medium")
        if len(lattices) > MOST_LINES:
            keys = panels[0].get_legend_handles_labels()[0]
        else:
            keys = [
                Line2D([], [], color=colour, label=_short(name))
                for name, colour in zip(lattices, LINE_COLOURS, strict=False)
            ]
        canvas.legend(
            handles=keys, loc="outside upper center", ncols=_legend_columns(keys, width * columns)
        )


def plot_survival(
    path: str | Path, survival: pd.DataFrame, points: pd.DataFrame, turns: int
) -> None:
    """The turns that each tracked point survived, for the first few cases."""
    cases = list(survival.groupby(["lattice", "dp"], sort=False))[:MOST_MAPS]
    columns = min(len(cases), 2)
    rows, width = -(-len(cases) // columns), {1: 6.4, 2: 4.6}[columns]
    scale = LogNorm(1, max(turns, 2))
    with figure(path, width * columns + 1, 0.6 * width * rows + 0.4) as canvas:
        panels = canvas.subplots(rows, columns, squeeze=False).ravel()
        for axes, ((lattice, dp), case) in zip(panels, cases, strict=False):
            lived = case["turns_survived"].clip(lower=1)
            dots = axes.scatter(
                MM * case["x"],
                MM * case["y"],
                width**2 / 4,
                lived,
                norm=scale,
                cmap="viridis",
                lw=0,
            )
            edge = points[(points["lattice"].astype(str) == str(lattice)) & (points["dp"] == dp)]
            _draw_boundary(axes, _whole(edge) if (edge["y"] < 0).any() else edge, BLACK)
            axes.set_title(f"{_short(lattice)}, dp = {100 * dp:.3g}%")
        for axes in panels[len(cases) :]:
            axes.remove()
        canvas.colorbar(dots, ax=list(panels[: len(cases)]), label="turns survived")
        canvas.supxlabel("x from the closed orbit (mm)", size="medium")
        canvas.supylabel("y (mm)", size="medium")


def plot_momentum(path: str | Path, summary: pd.DataFrame) -> None:
    """Against `dp`: the aperture on the x axis on both sides, that on the y axis, and the area."""
    table = summary.dropna(subset="area")
    lattices = list(table["lattice"].unique())
    table = table.sort_values("dp")
    table = table.assign(
        dp=100 * table["dp"],
        right=MM * table["x_max"],
        left=MM * table["x_min"],
        up=MM * table["y_max"],
        area=MM**2 * table["area"],
        area_err=MM**2 * table["area_err"],
    )
    with figure(path, 10, 3.7) as canvas:
        horizontal, vertical, area = canvas.subplots(1, 3, sharex=True)
        curves = ((horizontal, "right"), (horizontal, "left"), (vertical, "up"), (area, "area"))
        for axes, column in curves:
            if len(lattices) > MOST_LINES:
                _draw_spread(axes, table.pivot(index="lattice", columns="dp", values=column))
                continue
            for name, colour in zip(lattices, LINE_COLOURS, strict=False):
                own = table[table["lattice"] == name]
                error = own["area_err"] if column == "area" else None
                axes.errorbar(
                    own["dp"], own[column], error, fmt="o-", ms=3, color=colour, label=_short(name)
                )
        if table["dp"].nunique() == 1:
            area.set_xticks(table["dp"].unique())
        horizontal.axhline(0, color=BLACK, lw=0.6)
        horizontal.set_ylabel("x on the axis (mm)")
        vertical.set(ylabel="y on the axis, nearer side (mm)", ylim=(0, None))
        area.set(ylabel="area (mm²)", ylim=(0, None))
        for axes in (vertical, area):
            axes.set_ylim(top=1.05 * axes.get_ylim()[1])
        canvas.supxlabel("momentum offset dp (%)", size="medium")
        keys = area.get_legend_handles_labels()[0]
        canvas.legend(handles=keys, loc="outside upper center", ncols=_legend_columns(keys, 10))


def _short(name: object) -> str:
    """The end of a long name, which is where the variants of one lattice differ."""
    text = str(name)
    text = text if len(text) <= LONGEST_NAME else "…" + text[1 - LONGEST_NAME :]
    return f" {text}" if text.startswith("_") else text  # a legend hides names that start so


def _legend_columns(keys: list, width: float) -> int:
    inches = 0.7 + 0.065 * max(len(key.get_label()) for key in keys)
    return max(1, min(len(keys), int(width / inches)))


def _whole(boundary: pd.DataFrame) -> pd.DataFrame:
    """A closed curve: a boundary of the upper half plane is completed by its mirror image."""
    if not (boundary["y"] < 0).any():
        upper = boundary[boundary["y"] > 0]
        boundary = pd.concat([boundary, upper.assign(y=-upper["y"], angle=-upper["angle"])])
    boundary = boundary.sort_values("angle")
    return pd.concat([boundary, boundary.iloc[:1]])


def _radii(boundary: pd.DataFrame, angles: np.ndarray) -> np.ndarray:
    """Where rays at the given angles cross the straight sides of a boundary."""
    known, rows = np.unique(boundary["angle"].to_numpy() % (2 * np.pi), return_index=True)
    radii, angles = np.hypot(boundary["x"], boundary["y"]).to_numpy()[rows], angles % (2 * np.pi)
    known = np.concatenate([known[-1:] - 2 * np.pi, known, known[:1] + 2 * np.pi])
    radii = np.concatenate([radii[-1:], radii, radii[:1]])
    after = np.searchsorted(known, angles, side="right").clip(max=len(known) - 1)
    behind, ahead = angles - known[after - 1], known[after] - angles
    near, far = radii[after - 1], radii[after]
    return near * far * np.sin(behind + ahead) / (near * np.sin(behind) + far * np.sin(ahead))


def _draw_boundary(axes: Axes, boundary: pd.DataFrame, colour: str) -> None:
    axes.plot(MM * boundary["x"], MM * boundary["y"], color=colour, lw=1.1)


def _draw_bands(axes: Axes, boundaries: list[pd.DataFrame], both_halves: bool) -> None:
    # Evenly spaced once the aperture is scaled to a circle, or a flat one would lose its tips.
    x_reach, y_reach = pd.concat(boundaries)[["x", "y"]].abs().max()
    phases = np.linspace(-np.pi if both_halves else 0, np.pi, BAND_RAYS * (1 + both_halves))
    angles = np.arctan2(y_reach * np.sin(phases), x_reach * np.cos(phases))
    radii = MM * np.array([_radii(_whole(boundary), angles) for boundary in boundaries])
    unit = np.array([np.cos(angles), np.sin(angles)])
    for low, high, opacity in BANDS:
        inner, outer = (unit * edge for edge in np.percentile(radii, [low, high], axis=0))
        outline = np.hstack([inner, outer[:, ::-1]])
        axes.fill(*outline, color=SKY, alpha=opacity, lw=0, label=f"{low}% to {high}%")
    axes.plot(*unit * np.median(radii, axis=0), color=BLUE, label=f"median of {len(radii)}")
    axes.plot(*unit * radii.min(axis=0), color=BLACK, lw=0.7, ls=":", label="smallest")


def _draw_spread(axes: Axes, values: pd.DataFrame) -> None:
    """`values` has a row for each lattice and a column for each offset."""
    dp = values.columns.to_numpy(float)
    for low, high, opacity in BANDS:
        limits = np.nanpercentile(values, [low, high], axis=0)
        label = f"{low}% to {high}%"
        if len(dp) > 1:
            axes.fill_between(dp, *limits, color=SKY, alpha=opacity, lw=0, label=label)
        else:
            axes.vlines(dp, *limits, color=SKY, alpha=opacity, lw=12, label=label)
    axes.plot(dp, values.median(), "o-", ms=3, color=BLUE, label=f"median of {len(values)}")
