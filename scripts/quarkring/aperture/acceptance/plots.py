"""Figures of the dynamic apertures of many lattices, seeds and momentum offsets."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.patches import Rectangle

from quarkring.aperture.acceptance.groups import (
    FILL,
    IDEAL,
    MEDIAN,
    MM,
    SEED,
    conditions,
    describe_groups,
    offset_label,
    set_shared_title,
    short,
    styles,
)
from quarkring.aperture.acceptance.percentiles import percentiles
from quarkring.aperture.acceptance.search import Aperture
from quarkring.aperture.result import dimension
from quarkring.report.style import BLACK, GUIDE, figure

BAND_RAYS = 181  # in the half plane
MOST_MAPS = 6
CASE = ["group", "lattice", "dp"]
X_LABEL, Y_LABEL = "x from the closed orbit (mm)", "y (mm)"


def draw_result(axes: Axes, found: Aperture, **line: Any) -> None:
    """`line` goes to Matplotlib's `plot`, as `label` or `color` would."""
    beta = found.optics.beta if found.optics else ()
    tracked = conditions(found.turns, dimension(found.six_d), found.location, beta)
    set_shared_title(axes, f"{offset_label(found.dp)}, {tracked}")
    _draw_boundary(axes, _whole(found.points), **line)
    axes.set(xlabel=X_LABEL, ylabel=Y_LABEL)


def plot_overlay(
    path: str | Path, points: pd.DataFrame, summary: pd.DataFrame, required: Mapping[str, float]
) -> None:
    """A panel for each `dp`, with each group's ideal ring, seeds and chamber."""
    offsets = sorted(summary["dp"].unique())
    both_halves = bool((points["y"] < 0).any())
    columns = len(offsets) if len(offsets) <= 3 else min(int(np.ceil(len(offsets) ** 0.5)), 4)
    rows = -(-len(offsets) // columns)
    width = {1: 7.2, 2: 4.4, 3: 3.3, 4: 2.7}[columns]
    height = width * (0.62 if both_halves else 0.5) * rows + 1.2 + 0.2 * summary["group"].nunique()
    keys = {}
    with figure(path, width * columns, height) as canvas:
        panels = canvas.subplots(rows, columns, squeeze=False, sharex=True, sharey=True).ravel()
        for number, (axes, dp) in enumerate(zip(panels, offsets, strict=False)):
            if chamber := draw_groups(axes, points, summary, dp):
                keys["chamber"] = chamber
            if box := _draw_required(axes, required):
                keys["required"] = box
            axes.plot(0, 0, "+", color=BLACK, clip_on=False)
            axes.set_title(offset_label(dp))
            if number + columns >= len(offsets):
                axes.set_xlabel(X_LABEL)
                axes.tick_params(labelbottom=True)
        for axes in panels[len(offsets) :]:
            axes.remove()
        if not both_halves:
            panels[0].set_ylim(bottom=0)
        canvas.supylabel(Y_LABEL, size="medium")
        describe_groups(canvas, summary, keys.values())


def draw_groups(
    axes: Axes, points: pd.DataFrame, summary: pd.DataFrame, dp: float
) -> Rectangle | None:
    """Returns a legend's key for the chamber, if any is drawn."""
    key = None
    for group, style in styles(summary["group"]).items():
        cases, own = (t[(t["group"] == group) & (t["dp"] == dp)] for t in (summary, points))
        edges = {name: _whole(edge) for name, edge in own.groupby("lattice")}
        _draw_group(axes, cases, edges, style)
        key = (None if dp else _draw_chamber(axes, cases, style["color"])) or key
    return key


def _draw_group(
    axes: Axes, cases: pd.DataFrame, edges: Mapping[Any, pd.DataFrame], style: dict[str, Any]
) -> None:
    """A seed that is not among the `edges` has failed, and has a radius of zero."""
    for name in cases.loc[cases["ideal"], "lattice"]:
        if name in edges:
            _draw_boundary(axes, edges[name], **style, **IDEAL)
    seeds, colour = cases.loc[~cases["ideal"], "lattice"], style["color"]
    if not (working := [edges[name] for name in seeds if name in edges]):
        return
    for edge in working:
        _draw_boundary(axes, edge, color=colour, **SEED)
    # Evenly spaced once the aperture is scaled to a circle, or a flat one would lose its tips.
    x_reach, y_reach = pd.concat(working)[["x", "y"]].abs().max()
    phases = np.linspace(-np.pi, np.pi, 2 * BAND_RAYS - 1)
    angles = np.arctan2(y_reach * np.sin(phases), x_reach * np.cos(phases))
    radii = np.zeros((len(seeds), len(angles)))
    radii[: len(working)] = [MM * _radii(edge, angles) for edge in working]
    unit = np.array([np.cos(angles), np.sin(angles)])
    inner, median, outer = (unit * edge for edge in percentiles(radii))
    axes.fill(*np.hstack([inner, outer[:, ::-1]]), color=colour, **FILL)
    axes.plot(*median, color=colour, **MEDIAN)


def _draw_chamber(axes: Axes, cases: pd.DataFrame, colour: str) -> Rectangle | None:
    """The walls as linear motion would meet them. One far outside the aperture is left out."""
    first = cases.sort_values("ideal", ascending=False, kind="stable").iloc[0]
    reach = np.array([max(-first["extreme_x_min"], first["extreme_x_max"]), first["extreme_y"]])
    walls = first[["chamber_x", "chamber_y"]].to_numpy(float)
    near = walls < 3 * reach
    if not near.any():
        return None
    x, y = MM * np.where(near, walls, 1.0)
    look: dict[str, Any] = {"fill": False, "ls": ":", "lw": 1.2}
    axes.add_artist(Rectangle((-x, -y), 2 * x, 2 * y, color=colour, **look))
    axes.update_datalim(np.outer([-1, 1], near * [x, y]))
    return Rectangle((0, 0), 1, 1, color=GUIDE, label="chamber", **look)


def _draw_required(axes: Axes, required: Mapping[str, float]) -> Any:
    places = [(required[name], 0.0) for name in ("x_min", "x_max") if name in required]
    places += [(0.0, required["y_max"])] if "y_max" in required else []
    if not places:
        return None
    x, y = MM * np.transpose(places)
    return axes.plot(x, y, "*", color=BLACK, ms=9, zorder=5, clip_on=False, label="required")[0]


def plot_survival(path: str | Path, survival: pd.DataFrame, points: pd.DataFrame) -> None:
    """The turns that each tracked point survived, for the first few cases."""
    cases = list(survival.groupby(CASE, sort=False))[:MOST_MAPS]
    edges = dict(list(points.groupby(CASE)))
    columns = min(len(cases), 2)
    rows, width = -(-len(cases) // columns), {1: 6.4, 2: 4.6}[columns]
    scale = LogNorm(1, max(survival["turns"].max(), 2))
    with figure(path, width * columns + 1, 0.6 * width * rows + 0.6) as canvas:
        panels = canvas.subplots(rows, columns, squeeze=False).ravel()
        for axes, (key, case) in zip(panels, cases, strict=False):
            x, y, lived = MM * case["x"], MM * case["y"], case["turns_survived"].clip(lower=1)
            dots = axes.scatter(x, y, width**2 / 4, lived, norm=scale, lw=0, rasterized=True)
            edge = edges[key]
            _draw_boundary(axes, _whole(edge) if (y < 0).any() else edge, color=BLACK, lw=1.1)
            first = case.iloc[0]
            tracked = conditions(first["turns"], first["dimension"], first["location"])
            axes.set_title(f"{short(first['lattice'])}, {offset_label(first['dp'])}\n{tracked}")
        for axes in panels[len(cases) :]:
            axes.remove()
        canvas.colorbar(dots, ax=list(panels[: len(cases)]), label="turns survived")
        canvas.supxlabel(X_LABEL, size="medium")
        canvas.supylabel(Y_LABEL, size="medium")


def plot_momentum(path: str | Path, summary: pd.DataFrame) -> None:
    """Against `dp`: the aperture on the x axis on both sides, that on the y axis, and the area.

    A case that failed is a gap in its own curve, and zero in the percentiles. Those have a gap
    where every seed failed.
    """
    with figure(path, 10, 4.0 + 0.2 * summary["group"].nunique()) as canvas:
        horizontal, vertical, area = canvas.subplots(1, 3, sharex=True)
        curves = {"x_min": horizontal, "x_max": horizontal, "y_max": vertical, "area": area}
        for group, style in styles(summary["group"]).items():
            own, colour = summary[summary["group"] == group], style["color"]
            for column, axes in curves.items():
                table = own.pivot(index="dp", columns=["ideal", "lattice"], values=column)
                table *= MM**2 if column == "area" else MM
                dp, ideal = 100 * table.index, table.columns.get_level_values("ideal").to_numpy()
                axes.plot(dp, table.loc[:, ideal], marker="o", ms=3, **style, **IDEAL)
                if not ideal.all():
                    seeds = table.loc[:, ~ideal]
                    axes.plot(dp, seeds, marker=".", ms=2, color=colour, **SEED)
                    gaps = np.where(seeds.isna().all(axis=1), np.nan, 1)
                    low, median, high = gaps * percentiles(seeds.fillna(0), axis=1)
                    axes.fill_between(dp, low, high, color=colour, **FILL)
                    axes.plot(dp, median, color=colour, **MEDIAN)
        horizontal.axhline(0, color=BLACK, lw=0.6)
        horizontal.set_ylabel("x on the axis (mm)")
        vertical.set(ylabel="y on the axis, nearer side (mm)", ylim=(0, None))
        area.set(ylabel="area (mm²)", ylim=(0, None))
        area.update_datalim([(100 * dp, 0) for dp in summary["dp"].unique()])
        area.autoscale_view(scaley=False)
        for axes in (horizontal, vertical, area):
            axes.set_xlabel("momentum offset δ (%)")
        describe_groups(canvas, summary)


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


def _draw_boundary(axes: Axes, boundary: pd.DataFrame, **line: Any) -> None:
    axes.plot(MM * boundary["x"], MM * boundary["y"], **line)
