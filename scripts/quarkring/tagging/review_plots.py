"""The figures that an analysis's reviewers ask for."""

from collections.abc import Mapping
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm

from quarkring.report.style import BLUE, GUIDE, MARKERS, VERMILION, figure, wrapped
from quarkring.tagging.plots import WIDTH, legend_below, panels

MOST_VARIABLES = 40


def plot_importance(path: str | Path, table: pd.DataFrame, colour: Mapping[str, str]) -> None:
    models = dict(list(table.groupby("model", sort=False)))
    names = list(dict.fromkeys(table["feature"]))[:MOST_VARIABLES]
    with figure(path, 3.2 + 3.4 * min(len(models), 3), 1.2 + 0.24 * len(names)) as canvas:
        row = canvas.subplots(1, len(models), sharex=True, sharey=True, squeeze=False)[0]
        for axes, (model, own) in zip(row, models.items(), strict=True):
            lost = 100 * own.set_index("feature").loc[names, ["importance", "importance_err"]]
            values, errors = lost.to_numpy().T
            axes.barh(
                range(len(names)), values, xerr=errors, color=colour[str(model)], ecolor=GUIDE
            )
            axes.set(title=wrapped(str(model), 30), xlabel="efficiency lost (points)")
            axes.grid(False, axis="y")
        row[0].set_yticks(range(len(names)), [wrapped(name, 44) for name in names])
        row[0].set_ylim(len(names) - 0.5, -0.5)


def plot_by_flavour(path: str | Path, tables: Mapping[str, pd.DataFrame]) -> None:
    """Each true flavour's dilution minus ⟨r⟩. The error of its w is taken as that of Δw/√2."""
    flavours = ((1, "true B⁰", BLUE, "o"), (-1, "true anti-B⁰", VERMILION, "s"))
    with panels(path, list(tables), "⟨r⟩", {"1 − 2w − ⟨r⟩ (%)": 1.7}) as grid:
        for (axes,), table in zip(grid, tables.values(), strict=True):
            axes.axhline(0, color=GUIDE, linewidth=0.8)
            for sign, label, shade, marker in flavours:
                residual = 1 - 2 * table["w"] - sign * table["delta_w"] - table["r_mean"]
                x, error = table["r_mean"] + 0.008 * sign, 2**0.5 * table["delta_w_err"]
                axes.errorbar(
                    x, 100 * residual, 100 * error, fmt=marker, ms=3.5, color=shade, label=label
                )
        legend_below(grid[0][0])


def plot_slices(path: str | Path, table: pd.DataFrame, colour: Mapping[str, str]) -> None:
    columns = dict(list(table.groupby("feature", sort=False)))
    strips = {"effective efficiency (%)": 2.0, "w (%)": 1.5}
    with panels(path, list(map(str, columns)), "median of the slice", strips) as grid:
        for stack, own in zip(grid, columns.values(), strict=True):
            lines: dict[str, Any] = {}
            for (model, rows), marker in zip(own.groupby("model", sort=False), cycle(MARKERS)):
                for axes, name in zip(stack, ("eff", "w"), strict=True):
                    points = rows["median"], 100 * rows[name], 100 * rows[f"{name}_err"]
                    drawn = axes.errorbar(
                        *points, marker=marker, ms=4, lw=1, color=colour[str(model)]
                    )
                    lines[wrapped(str(model), 24)] = drawn
        grid[0][0].figure.legend(lines.values(), list(lines), loc="outside lower center", ncols=3)


def plot_overlays(
    path: str | Path,
    model: str,
    ours: pd.DataFrame,
    others: Mapping[str, pd.DataFrame],
    colour: Mapping[str, str],
) -> None:
    """Each compared tagger's qr over that of `model`, and the two against each other."""
    edges = np.linspace(-1, 1, 41)
    with figure(path, WIDTH, 0.4 + 3.2 * len(others)) as canvas:
        rows = canvas.subplots(len(others), 2, squeeze=False, width_ratios=(3, 2.4))
        for (overlay, joint), (other, theirs) in zip(rows, others.items(), strict=True):
            lines = []
            for name, tags, style in ((model, ours, "-"), (other, theirs, "--")):
                content, _ = np.histogram(tags["qr"], edges, weights=tags["weight"])
                shares = 100 * content / content.sum()
                lines.append(overlay.stairs(shares, edges, color=colour[name], ls=style, lw=1.4))
            overlay.set(xlabel="qr", ylabel="events (%)")
            overlay.legend(
                lines, [wrapped(name, 30) for name in (model, other)], loc="upper center"
            )
            *_, mesh = joint.hist2d(
                ours["qr"],
                theirs["qr"][: len(ours)],
                [edges, edges],
                norm=LogNorm(),
                rasterized=True,
            )
            joint.set(xlabel=wrapped(f"qr of {model}", 40), ylabel=wrapped(f"qr of {other}", 36))
            joint.locator_params(nbins=4)
            joint.grid(False)
            canvas.colorbar(mesh, ax=joint, label="events", format="%g").minorticks_off()
