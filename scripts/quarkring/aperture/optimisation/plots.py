"""Figures of an optimisation: its convergence, its Pareto front, and a scan's heat map."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from quarkring.aperture.acceptance.frequency_plots import draw_resonances
from quarkring.aperture.acceptance.groups import short, styles
from quarkring.aperture.acceptance.plots import X_LABEL, Y_LABEL, draw_groups
from quarkring.aperture.optimisation.result import Optimisation
from quarkring.aperture.optimisation.spec import DESCRIPTIONS, TUNES
from quarkring.errors import check_choice
from quarkring.report.style import BLACK, BLUE, GUIDE, ORANGE, VERMILION, figure, wrapped

KINDS = ("apertures", "convergence", "front", "scan")
MOST_KNOBS_DRAWN = 12
START: dict[str, Any] = {"marker": "s", "color": BLACK, "mec": "white", "ls": "", "ms": 7}
RETURNED: dict[str, Any] = {"marker": "*", "color": VERMILION, "mec": "white", "ls": "", "ms": 15}


def draw_result(axes: Axes, found: Optimisation, kind: str = "apertures") -> None:
    """`kind` is one of KINDS. "front" needs two objectives, and "scan" that method."""
    objectives = list(found.summary["objective"])
    absent = ["front"] * (len(objectives) < 2) + ["scan"] * (found.method != "scan")
    check_choice("kind", kind, [each for each in KINDS if each not in absent])
    if kind == "apertures":
        draw_groups(axes, found.apertures["points"], found.apertures["summary"], 0.0)
        for group, style in styles(found.apertures["summary"]["group"]).items():
            axes.plot([], [], label=group, **style)
        axes.set(xlabel=X_LABEL, ylabel=Y_LABEL)
    elif kind == "front":
        draw_front(axes, found.history, found.finalists, objectives)
    else:
        draw = draw_scan if kind == "scan" else draw_convergence
        draw(axes, found.history, found.finalists, objectives[0])
    axes.legend()


def plot_search(
    folder: Path, history: pd.DataFrame, finalists: pd.DataFrame, objectives: list[str], scan: bool
) -> None:
    """`search.png`; `knobs.png` unless it was a scan; and `front.png` for two objectives."""
    with figure(folder / "search.png", 1.2 + 4.8 * len(objectives), 4.8 if scan else 3.8) as canvas:
        panels = canvas.subplots(1, len(objectives), squeeze=False).ravel()
        for axes, objective in zip(panels, objectives, strict=True):
            (draw_scan if scan else draw_convergence)(axes, history, finalists, objective)
        canvas.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    if not scan:
        _plot_knobs(folder / "knobs.png", history, finalists)
    if len(objectives) == 2:
        with figure(folder / "front.png", 6.4, 4.8) as canvas:
            draw_front(canvas.subplots(), history, finalists, objectives)
            canvas.legend(loc="outside lower center", ncols=3)


def draw_convergence(
    axes: Axes, history: pd.DataFrame, finalists: pd.DataFrame, objective: str
) -> None:
    x, y = history["evaluation"], _scaled(history, objective)
    whole = history["turns"] == history["turns"].max()
    axes.plot(x[whole], y[whole], ".", color=BLUE, ms=4, label="all turns, coarse grid")
    if not whole.all():
        axes.plot(x[~whole], y[~whole], ".", color="0.7", ms=4, label="stopped after fewer turns")
    axes.step(x, y.where(whole, 0).cummax(), where="post", color=BLUE, label="best so far")
    _mark(axes, finalists, finalists["evaluation"], _scaled(finalists, objective), others=True)
    axes.set(xlabel="evaluation", ylabel=_label(objective), ylim=(0, None))


def draw_front(
    axes: Axes, history: pd.DataFrame, finalists: pd.DataFrame, objectives: Sequence[str]
) -> None:
    whole = history[history["turns"] == history["turns"].max()]
    front = finalists[finalists["on_front"]].sort_values(objectives[0])
    tried, leading, measured = (
        [_scaled(table, objective) for objective in objectives]
        for table in (whole, front, finalists)
    )
    axes.plot(*tried, ".", color="0.7", ms=4, label="all turns, coarse grid")
    axes.plot(*leading, color=ORANGE, label="Pareto front")
    _mark(axes, finalists, measured[0], measured[1], others=True)
    for number, x, y in zip(front["evaluation"], *leading, strict=True):
        axes.annotate(str(number), (x, y), (5, 5), textcoords="offset points")
    axes.set(xlabel=_label(objectives[0]), ylabel=_label(objectives[1]))


def draw_scan(axes: Axes, history: pd.DataFrame, finalists: pd.DataFrame, objective: str) -> None:
    """A curve over one knob, or a heat map over two. Points that have no score are blank there."""
    knobs, grid = knob_columns(history), history.iloc[1:].assign(score=_scaled(history, objective))
    if len(knobs) == 1:
        axes.plot(grid[knobs[0]], grid["score"], ".-", color=BLUE, label="coarse grid")
        _mark(axes, finalists, finalists[knobs[0]], _scaled(finalists, objective))
        axes.set(xlabel=_knob_label(knobs[0]), ylabel=_label(objective), ylim=(0, None))
        return
    across, up = TUNES if set(knobs) == set(TUNES) else knobs
    table = grid.pivot(index=up, columns=across, values="score")
    cells = np.ma.masked_equal(table.to_numpy(), 0)
    drawn = axes.pcolormesh(table.columns, table.index, cells, rasterized=True, zorder=0.5)
    axes.figure.colorbar(drawn, ax=axes, label=_label(objective))
    _mark(axes, finalists, finalists[across], finalists[up])
    axes.set(xlabel=_knob_label(across), ylabel=_knob_label(up))
    axes.grid(False)
    if (across, up) == TUNES:
        draw_resonances(axes)


def _plot_knobs(path: Path, history: pd.DataFrame, finalists: pd.DataFrame) -> None:
    knobs = knob_columns(history)[:MOST_KNOBS_DRAWN]
    columns = min(len(knobs), 2 if len(knobs) == 4 else 3)
    rows = -(-len(knobs) // columns)
    with figure(path, 0.6 + 3 * columns, 0.5 + 1.9 * rows) as canvas:
        panels = canvas.subplots(rows, columns, squeeze=False).ravel()
        for axes, knob in zip(panels, knobs, strict=False):
            axes.plot(history["evaluation"], history[knob], ".", color=GUIDE, ms=3)
            _mark(axes, finalists, finalists["evaluation"], finalists[knob])
            axes.set_title(_knob_label(knob))
        for axes in panels[len(knobs) :]:
            axes.remove()
        canvas.supxlabel("evaluation", size="medium")


def knob_columns(history: pd.DataFrame) -> list[str]:
    return [column for column in history if ":" in column or column in TUNES]


def _mark(
    axes: Axes, finalists: pd.DataFrame, x: pd.Series, y: pd.Series, others: bool = False
) -> None:
    start, returned = finalists["evaluation"] == 0, finalists["returned"]
    if others:
        axes.plot(x[~start], y[~start], "o", color=ORANGE, ms=5, label="finalists, measured again")
    axes.plot(x[start], y[start], label="start", **START)
    if not (returned & start).any():
        axes.plot(x[returned], y[returned], label="returned", **RETURNED)


def _scaled(table: pd.DataFrame, objective: str) -> pd.Series:
    return table[objective] * DESCRIPTIONS[objective][2]


def _label(objective: str) -> str:
    name, unit, _ = DESCRIPTIONS[objective]
    return wrapped(f"{name} ({unit})", 40)


def _knob_label(column: str) -> str:
    kind, _, family = column.partition(":")
    return f"{short(family)}, {kind}" if family else f"ν{column[-1]}"
