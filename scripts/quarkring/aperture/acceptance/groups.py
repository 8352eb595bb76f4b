"""How figures show a group of lattices: its ideal ring, and its seeds beside it."""

from collections.abc import Iterable
from itertools import cycle, product
from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from quarkring.aperture.acceptance.percentiles import PERCENTILES
from quarkring.report.style import GUIDE, PALETTE, YELLOW

MM = 1e3
LINE_COLOURS = [colour for colour in PALETTE if colour != YELLOW]  # too pale for a thin line
LONGEST_NAME = 36
IDEAL: dict[str, Any] = {"lw": 1.8, "zorder": 4}
SEED: dict[str, Any] = {"lw": 0.45, "alpha": 0.45}
MEDIAN: dict[str, Any] = {"lw": 1.4, "ls": (0, (4, 1.5)), "zorder": 3}
FILL: dict[str, Any] = {"alpha": 0.2, "lw": 0}


def styles(groups: Iterable[str]) -> dict[str, dict[str, Any]]:
    """A colour for each, and another dash once the colours have run out."""
    choices = cycle(product(("-", ":", "-."), LINE_COLOURS))
    return {
        name: dict(zip(("ls", "color"), next(choices), strict=True))
        for name in dict.fromkeys(groups)
    }


def short(name: object) -> str:
    """The end of a long name, which is where the variants of one lattice differ."""
    text = str(name)
    text = text if len(text) <= LONGEST_NAME else "…" + text[1 - LONGEST_NAME :]
    return f" {text}" if text.startswith("_") else text  # a legend hides names that start so


def offset_label(dp: float) -> str:
    return f"δ = {100 * dp:+.3g}%" if dp else "on momentum"


def conditions(turns: int, dimension: str, location: str, beta: Iterable[float] = ()) -> str:
    betas = " and ".join(f"{each:.3g}" for each in beta if pd.notna(each))
    return f"{turns:,} turns, {dimension}, at {short(location)}" + f", β = {betas} m" * bool(betas)


def set_shared_title(axes: Axes, title: str) -> None:
    """Before a curve is drawn. Where there are curves already, keep what is true of them all."""
    earlier = axes.get_title().split(", ")
    axes.set_title(", ".join(p for p in title.split(", ") if p in earlier or not axes.lines))


def describe_groups(canvas: Figure, summary: pd.DataFrame, extra: Iterable[Artist] = ()) -> None:
    """A legend of the groups, which says how each was tracked and what the lines are."""
    keys: list[Artist] = []
    for group, style in styles(summary["group"]).items():
        own = summary[summary["group"] == group]
        first, shown = own.iloc[0], own[own["ideal"]] if own["ideal"].any() else own
        beta = [shown[name].dropna().median() for name in ("beta_x", "beta_y")]
        seeds = own.loc[~own["ideal"], "lattice"].nunique()
        name = short(group) + f" ({seeds} seed{'s' * (seeds > 1)})" * bool(seeds)
        tracked = conditions(first["turns"], first["dimension"], first["location"], beta)
        keys.append(Line2D([], [], label=f"{name}: {tracked}", **style))
    wide = canvas.get_figwidth() > 9.5 and len(keys) > 1
    canvas.legend(handles=keys, loc="outside upper center", ncols=1 + wide)
    kinds: list[Artist] = []
    if not summary["ideal"].all():
        kinds += [Line2D([], [], color=GUIDE, label="ideal ring", **IDEAL)] * bool(
            summary["ideal"].any()
        )
        kinds.append(Line2D([], [], color=GUIDE, label="a seed", **SEED))
        kinds.append(Line2D([], [], color=GUIDE, label="median", **MEDIAN))
        kinds.append(Patch(color=GUIDE, label=f"{PERCENTILES[0]}% to {PERCENTILES[-1]}%", **FILL))
    if kinds := [*kinds, *extra]:
        canvas.legend(handles=kinds, loc="outside lower center", ncols=len(kinds), columnspacing=1)
