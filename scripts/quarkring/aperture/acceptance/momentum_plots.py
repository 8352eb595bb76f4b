"""Figures of the momentum aperture, and of the lifetimes that follow from it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import at
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from quarkring.aperture.acceptance.groups import set_shared_title, short, styles
from quarkring.aperture.acceptance.momentum import MomentumAperture
from quarkring.aperture.lattice.optics_plot import draw_magnets
from quarkring.report.style import BLACK, BLUE, GUIDE, VERMILION, figure

HOUR = 3600
ROUNDING = 1e-6  # m, so that the start of one period is not taken for the end of the last
LOSS_BINS = 100
SIDES = ["negative", "positive"]


def draw_result(axes: Axes, found: MomentumAperture, **line: Any) -> None:
    """`line` goes to Matplotlib's `plot`, as `label` or `color` would."""
    set_shared_title(axes, f"{found.turns:,} turns, 6D")
    _draw_curve(axes, found.points, **line)
    _draw_bucket(axes, found.rf_acceptance)
    bottom, top = axes.get_ylim()
    axes.set(ylim=(bottom - 0.15 * (top - bottom), top), xlabel="s (m)")
    strip = axes.inset_axes((0, 0.01, 1, 0.1), sharex=axes)
    _draw_magnets(strip, found.ring, found.s.min(), found.s.max())


def plot_group(path: str | Path, ring: at.Lattice, tables: Mapping[str, pd.DataFrame]) -> None:
    """One group's apertures above its magnets and its losses, all folded into one period."""
    summary, points, losses = (tables[name] for name in ("summary", "points", "losses"))
    length, first = summary["period"].min(), summary.iloc[0]
    with figure(path, 8, 5.8) as canvas:
        aperture, magnets, lost = canvas.subplots(3, sharex=True, height_ratios=[7, 0.8, 2.2])
        if len(ideal := points[points["ideal"]]):
            closed = pd.concat([ideal.assign(s=ideal["s"] + k * length) for k in (-1, 0, 1)])
            _draw_curve(aperture, closed, color=BLUE, label="ideal ring", zorder=3)
        if len(seeds := points[~points["ideal"]]):
            count, total = seeds["lattice"].nunique(), int((~summary["ideal"]).sum())
            where, values = (
                np.repeat((seeds["s"] + ROUNDING) % length, 2),
                100 * seeds[SIDES].to_numpy().ravel(),
            )
            label = f"{count} of " * (count < total) + f"{total} seed{'s' * (total > 1)}"
            aperture.scatter(where, values, 7, VERMILION, alpha=0.45, lw=0, label=label)
        _draw_bucket(aperture, summary["rf_acceptance"].median())
        aperture.set_title(f"{short(first['group'])}: {first['turns']:,} turns, 6D")
        _draw_magnets(magnets, ring, 0, length)
        for is_ideal, own in losses.groupby("ideal"):
            places = (own["s_lost"].dropna() + ROUNDING) % length
            shares = np.histogram(places, LOSS_BINS, (0, length))[0] / len(own)
            edges = np.linspace(0, length, LOSS_BINS + 1)
            lost.stairs(shares, edges, color=BLUE if is_ideal else VERMILION, lw=1.2)
        slipped = losses["s_lost"].isna().mean()
        lost.set_title(f"Where they are lost; {slipped:.0%} leave the RF bucket first", loc="left")
        lost.yaxis.set_major_formatter(PercentFormatter(1, 0))
        cells = round(ring.circumference / length)
        lost.set(ylabel="first losses", xlim=(0, length), ylim=(0, max(lost.get_ylim()[1], 0.05)))
        lost.set_xlabel(f"s (m), with the {cells} periods overlaid" if cells > 1 else "s (m)")
        canvas.legend(loc="outside upper center", ncols=7, columnspacing=1, handlelength=1.5)


def plot_lifetimes(path: str | Path, summary: pd.DataFrame) -> None:
    """For each group, the share of its seeds that exceed a lifetime, and its ideal ring's."""
    with figure(path, 6.8, 3.8) as canvas:
        axes = canvas.subplots()
        for group, style in styles(summary["group"]).items():
            own = summary[summary["group"] == group]
            label = f"{short(group)}: {own['turns'].iloc[0]:,} turns, 6D, along the ring"
            for hours in own.loc[own["ideal"], "lifetime"].dropna() / HOUR:
                axes.axvline(hours, lw=1, ls="--", color=style["color"])
            hours = np.sort(own.loc[~own["ideal"], "lifetime"].fillna(0)) / HOUR
            shares = np.linspace(1, 0, len(hours) + 1)
            axes.step([0, *hours], shares, where="post", label=label, **style)
        axes.plot([], [], lw=1, ls="--", color=GUIDE, label="ideal ring")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set(xlabel="Touschek lifetime (h)", ylabel="seeds that exceed it", xlim=(0, None))
        canvas.legend(loc="outside upper center")


def _draw_curve(axes: Axes, points: pd.DataFrame, **line: Any) -> None:
    """Both signs as one line, so that they share a colour and an entry in the legend."""
    points = points.sort_values("s")
    s = [*points["s"], np.nan, *points["s"]]
    offsets = 100 * np.array([*points["negative"], np.nan, *points["positive"]])
    look: dict[str, Any] = {"marker": "o", "ms": 2.5, "lw": 1.1}
    axes.plot(s, offsets, **(look | line))
    axes.axhline(0, color=BLACK, lw=0.6)


def _draw_bucket(axes: Axes, height: float) -> None:
    axes.axhline(100 * height, color=GUIDE, ls="--", lw=1, label="RF acceptance")
    axes.axhline(-100 * height, color=GUIDE, ls="--", lw=1)
    axes.set_ylabel("momentum aperture δ (%)")


def _draw_magnets(axes: Axes, ring: at.Lattice, start: float, end: float) -> None:
    last = int(np.searchsorted(ring.get_s_pos(at.All), end + 1e-9))
    draw_magnets(axes, ring[: min(last, len(ring))])
    if end > start:
        axes.set_xlim(start, end)
