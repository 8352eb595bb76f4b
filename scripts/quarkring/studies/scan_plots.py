"""The figure of a scan. A model keeps its colour; shades and markers tell its variants apart."""

import re
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator

from quarkring.aperture.study.plots import plot_maps
from quarkring.report.style import MARKERS, figure, shades, wrapped
from quarkring.studies.labels import ROWS, SCORES, axis_label, value_label

STYLES = ("-", "--", ":", "-.")
MOST_TICKS = 8
PANELS_PER_ROW = 3
Settings = Mapping[str, Any]


def plot_scan(path: str | Path, scan: Settings, table: pd.DataFrame, colour: Settings) -> None:
    """Lines share a panel, unless each is several curves."""
    lines = dict(iter(table.groupby("line", sort=False)))
    values = list(dict.fromkeys(value_label(scan["x"], value) for value in table[scan["x"]]))
    axis = _Axis(scan, table[scan["x"]].tolist(), values)
    if scan["draw"] == "steps":
        _steps(path, scan, table, colour)
    elif scan["by"] or scan["on_training"]:
        _panel_per_line(path, scan, lines, axis, colour)
    else:
        _one_panel(path, scan, lines, axis, colour)


class _Axis:
    """Numbers stand at their values, on a log scale if they span much. Others are evenly spaced."""

    def __init__(self, scan: Settings, values: Sequence[Any], names: Sequence[str]) -> None:
        self.key, self.label = scan["x"], axis_label(scan["x"], scan["study"])
        self.numeric = all(type(value) in (int, float) for value in values)
        self.ticks = sorted(set(values)) if self.numeric else list(range(len(names)))
        self.names = [value_label(self.key, x) for x in self.ticks] if self.numeric else list(names)
        self.log = self.numeric and 0 < 10 * self.ticks[0] <= self.ticks[-1]
        self.log &= self.key != "generations"

    def places(self, rows: pd.DataFrame) -> np.ndarray:
        return np.array(
            [self.ticks[self.names.index(value_label(self.key, x))] for x in rows[self.key]]
        )

    def set(self, axes: Axes) -> None:
        axes.set(xlabel=self.label, xscale="log" if self.log else "linear")
        every = -(-len(self.ticks) // MOST_TICKS)
        names = [re.sub(",000$", "k", name.replace(",000,000", "M")) for name in self.names]
        axes.set_xticks(self.ticks[::every], [wrapped(name, 14) for name in names[::every]])
        axes.xaxis.set_minor_locator(NullLocator())
        if not self.numeric:
            axes.set_xlim(-0.5, len(self.ticks) - 0.5)


def _draw(axes: Axes, scan: Settings, rows: pd.DataFrame, axis: _Axis, **style: Any) -> None:
    x, score = axis.places(rows), SCORES[scan["study"]][0]
    order = np.argsort(x)
    y, error = (100 * rows[name].to_numpy()[order] for name in (score, f"{score}_err"))
    style |= {} if axis.numeric else {"linestyle": "none"}
    axes.errorbar(x[order], y, error, ms=4.5, lw=1.2, elinewidth=0.9, capsize=2, **style)


def _one_panel(
    path: str | Path, scan: Settings, lines: Mapping[Any, Any], axis: _Axis, colour: Settings
) -> None:
    costs = {"training_seconds": (1, "training (s)"), "seconds_per_event": (1e6, "one vote (µs)")}
    costs = costs if scan["draw"] == "cost" else {}
    width = 10 if costs else 5 if len(lines) == 1 else 7.2
    with figure(path, width, 3.6 + 0.6 * (len(lines) > 4)) as canvas:
        ratios = [3, 2.4, 2.4][: 1 + len(costs)]
        main, *others = canvas.subplots(1, len(ratios), width_ratios=ratios, squeeze=False)[0]
        models = []
        for rows, marker in zip(lines.values(), cycle(MARKERS)):
            models.append(model := rows["model"].iloc[0])
            variant = models.count(model) - 1
            style = {"color": colour[model], "marker": marker, "linestyle": STYLES[variant % 4]}
            style |= {"mfc": "white"} if variant else {}
            _draw(main, scan, rows, axis, **style)
            for axes, (column, (unit, _)) in zip(others, costs.items(), strict=True):
                axes.plot(axis.places(rows), unit * rows[column], ms=4, lw=1.2, **style)
        main.set_ylabel(SCORES[scan["study"]][1])
        for axes, (_, label) in zip(others, costs.values(), strict=True):
            axes.set(ylabel=label, yscale="log")
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
            axes.yaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
            axes.yaxis.set_minor_locator(NullLocator())
        for axes in (main, *others):
            axis.set(axes)
        if len(lines) == 1:
            main.set_title(wrapped(next(iter(lines)), 60))
        else:
            names = [wrapped(line, 30) for line in lines]
            canvas.legend(main.containers, names, loc="outside right center")


def _steps(path: str | Path, scan: Settings, table: pd.DataFrame, colour: Settings) -> None:
    """A bar for each line, with its gain over the one before, and a panel for each value of x."""
    score, label = SCORES[scan["study"]]
    lines = list(dict.fromkeys(table["line"]))
    panels = list(table.groupby([value_label(scan["x"], x) for x in table[scan["x"]]], sort=False))
    with figure(path, 3 + 4 * len(panels), 1 + 0.36 * len(lines)) as canvas:
        row = canvas.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
        for axes, (value, own) in zip(row, panels, strict=True):
            places, scores = own["line"].map(lines.index), 100 * own[score]
            tones = [colour[model] for model in own["model"]]
            bars = axes.barh(places, scores, 0.6, xerr=100 * own[f"{score}_err"], color=tones)
            gains = ["" if np.isnan(gain) else f" ({gain:+.1f})" for gain in scores.diff()]
            texts = [f"{s:.1f}{g}".replace("-", "−") for s, g in zip(scores, gains, strict=True)]
            axes.bar_label(bars, texts, padding=4)
            axes.set(xlabel=label, title=f"{axis_label(scan['x'], scan['study'])}: {value}")
            axes.margins(x=0.25)
            axes.grid(False, axis="y")
        row[0].set_yticks(range(len(lines)), [wrapped(line, 30) for line in lines])
        row[0].invert_yaxis()


def _panel_per_line(
    path: str | Path, scan: Settings, lines: Mapping[Any, Any], axis: _Axis, colour: Settings
) -> None:
    columns, by = min(len(lines), PANELS_PER_ROW), scan["by"]
    down = -(-len(lines) // columns)
    with figure(path, {1: 5, 2: 8.4, 3: 10}[columns], 3.8 * down) as canvas:
        panels = canvas.subplots(down, columns, sharey=True, squeeze=False).ravel()
        for axes, (line, table) in zip(panels, lines.items(), strict=False):
            names = [value_label(by, value) for value in table[by]] if by else [""] * len(table)
            curves = list(table.groupby(np.array(names), sort=False))
            tones = shades(colour[table["model"].iloc[0]], len(curves))
            for (name, curve), tone, marker in zip(curves, tones, cycle(MARKERS)):
                for split, rows in curve.groupby("rows", sort=False):
                    style = {"linestyle": "--", "mfc": "white"} if split == "train" else {}
                    said = f"{'training' if split == 'train' else split} {ROWS[scan['study']]}"
                    label = ", ".join(filter(None, [name, scan["on_training"] and said]))
                    _draw(axes, scan, rows, axis, color=tone, marker=marker, label=label, **style)
            axis.set(axes)
            axes.set_title(wrapped(line, 40))
            title = by and axis_label(by, scan["study"])
            where: Any = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.17), "columnspacing": 1}
            axes.legend(title=title, ncols=2 if scan["on_training"] else 4, **where)
        for axes in panels[::columns]:
            axes.set_ylabel(SCORES[scan["study"]][1])
        for axes in panels[len(lines) :]:
            axes.remove()


def plot_scan_maps(
    path: str | Path, scan: Settings, table: pd.DataFrame, particles: pd.DataFrame
) -> None:
    keys = [key for key in (scan["by"], scan["x"]) if key]
    titles = table["line"]
    for key in keys:
        titles += [f", {axis_label(key, 'aperture')} = {value_label(key, x)}" for x in table[key]]
    wrong = table["stable"] != table["predicted"]
    mistakes = {
        str(title): rows["particle"][wrong].to_numpy()
        for title, rows in table.groupby(titles, sort=False)
    }
    plot_maps(path, particles, mistakes)
