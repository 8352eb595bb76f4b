"""The figures of the tagging report. Tables hold fractions; axes show percent."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from quarkring.report.style import BLUE, GUIDE, MARKERS, VERMILION, figure, wrapped

WIDTH = 9.0  # inches
PANELS_PER_ROW = 4
EFFICIENCY = "effective tagging efficiency (%)"


def plot_scores(path: str | Path, summary: pd.DataFrame, colour: Mapping[str, str]) -> None:
    """Each model's ε_eff, in the order given, beside the number of events behind it."""
    names = [wrapped(model, 30) for model in summary["model"]]
    row_height = 0.2 + 0.14 * max(name.count("\n") + 1 for name in names)
    with figure(path, WIDTH, 0.9 + row_height * len(names)) as canvas:
        axes, text = canvas.subplots(1, 2, sharey=True, width_ratios=(3, 2))
        axes.barh(
            range(len(names)),
            100 * summary["eff"],
            xerr=100 * summary["eff_err"],
            height=0.6,
            color=[colour[model] for model in summary["model"]],
            error_kw={"ecolor": GUIDE, "capsize": 3, "elinewidth": 1},
        )
        axes.set_yticks(range(len(names)), names)
        axes.set(xlabel=EFFICIENCY, xlim=(0, None), ylim=(len(names) - 0.5, -0.5))
        axes.grid(False, axis="y")

        scores = zip(summary["eff"], summary["eff_err"], strict=True)
        columns = (
            (0.33, "Score (%)", [_score(eff, error) for eff, error in scores]),
            (
                0.70,
                "Trained on",
                ["external" if pd.isna(n) else _count(n) for n in summary.n_train],
            ),
            (1.00, "Tested on", [_count(n) for n in summary["n_test"]]),
        )
        text.set_axis_off()
        for x, heading, cells in columns:
            text.text(x, -0.5, heading, ha="right", va="bottom", weight="bold")
            for row, cell in enumerate(cells):
                text.text(x, row, cell, ha="right", va="center")


def plot_curves(
    path: str | Path, curves: Mapping[str, pd.DataFrame], colour: Mapping[str, str]
) -> None:
    """ε_eff of each ensemble against generation, and against members before and after boosting."""
    with figure(path, WIDTH, max(3.8, 0.36 * len(curves))) as canvas:
        by_generation, by_members = canvas.subplots(1, 2, sharey=True)
        handles = []
        for (model, curve), marker in zip(curves.items(), cycle(MARKERS)):
            members, generations = curve["members"], curve["generations"]
            full = curve[members == members.max()]
            first = curve[generations == generations.min()]
            last = curve[generations == generations.max()]
            _draw_curve(by_members, first, "members", colour[model], marker, faint=True)
            _draw_curve(by_members, last, "members", colour[model], marker)
            handles.append(_draw_curve(by_generation, full, "generations", colour[model], marker))

        by_generation.set(xlabel="generations", ylabel=EFFICIENCY, title="with all members")
        by_generation.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        by_members.set(xlabel="members", xscale="log", title="as the ensemble grows")
        by_members.set_xlim(0.85, 1.2 * max([2, *(c["members"].max() for c in curves.values())]))
        by_members.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        by_members.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        by_members.xaxis.set_minor_formatter(NullFormatter())
        by_members.legend(
            [Line2D([], [], color=GUIDE, linestyle=style) for style in ("-", "--")],
            ["last generation", "first generation"],
        )
        canvas.legend(handles, [wrapped(model, 24) for model in curves], loc="outside right center")


def plot_qr(path: str | Path, predictions: Mapping[str, pd.DataFrame]) -> None:
    """The distribution of qr for each true flavour, with one panel per model."""
    edges = np.linspace(-1, 1, 41)
    flavours = ((1, "true B⁰", BLUE, "-"), (-1, "true anti-B⁰", VERMILION, "--"))
    with panels(path, list(predictions), "qr", {"events of the flavour (%)": 2.2}) as grid:
        for (axes,), events in zip(grid, predictions.values(), strict=True):
            for flavour, label, shade, style in flavours:
                chosen = events[(events["flavour"] > 0) == (flavour > 0)]
                content, _ = np.histogram(chosen["qr"].clip(-1, 1), edges, weights=chosen["weight"])
                percent = 100 * content / (content.sum() or 1)
                axes.stairs(percent, edges, color=shade, fill=True, alpha=0.15)
                axes.stairs(percent, edges, color=shade, linestyle=style, label=label)
            axes.set(xlim=(-1.03, 1.03), xticks=np.linspace(-1, 1, 5))
        legend_below(grid[0][0])


def plot_calibration(
    path: str | Path, tables: Mapping[str, pd.DataFrame], colour: Mapping[str, str]
) -> None:
    """The measured dilution 1 − 2w against the predicted one, ⟨r⟩, and their difference."""
    strips = {"1 − 2w": 2.0, "1 − 2w − ⟨r⟩ (%)": 1.2}
    with panels(path, list(tables), "⟨r⟩", strips, share_y=True) as grid:
        for (main, residual), (model, table) in zip(grid, tables.items(), strict=True):
            r_mean, dilution, error = table["r_mean"], 1 - 2 * table["w"], table["residual_err"]
            main.plot([0, 1], [0, 1], color=GUIDE, linewidth=0.8)
            residual.axhline(0, color=GUIDE, linewidth=0.8)
            draw_points(main, r_mean, dilution, error, colour[model])
            draw_points(residual, r_mean, 100 * table["residual"], 100 * error, colour[model])
        bins = pd.concat(tables.values())
        _centre(grid[0][1], 100 * bins["residual"], 100 * bins["residual_err"])
        grid[0][0].set_ylim(-0.1, 1.05)


def plot_asymmetries(
    path: str | Path, tables: Mapping[str, pd.DataFrame], colour: Mapping[str, str]
) -> None:
    """Δw and μ = Δε/2ε in each bin of r, B⁰ minus anti-B⁰."""
    with panels(path, list(tables), "r", {"Δw (%)": 1.3, "μ (%)": 1.3}) as grid:
        for strips, (model, table) in zip(grid, tables.items(), strict=True):
            half_width = (table["r_high"] - table["r_low"]) / 2
            centre = table["r_low"] + half_width
            for axes, column in zip(strips, ("delta_w", "mu"), strict=True):
                value, error = 100 * table[column], 100 * table[f"{column}_err"]
                axes.axhline(0, color=GUIDE, linewidth=0.8)
                axes.set_xlim(0, 1)
                draw_points(axes, centre, value, error, colour[model], half_width)
                _centre(axes, value, error)


@contextmanager
def panels(
    path: str | Path,
    models: Sequence[str],
    xlabel: str,
    strips: Mapping[str, float],
    share_y: bool = False,
) -> Iterator[list[list[Axes]]]:
    """A grid with one panel per model, each a stack of `strips` (y label → height in inches)."""
    rows = math.ceil(len(models) / PANELS_PER_ROW)
    columns = math.ceil(len(models) / rows)
    width = min(WIDTH, 4.5 * columns)
    titles = [wrapped(model, int(10 * width / columns)) for model in models]
    title_height = 0.17 * max(title.count("\n") + 1 for title in titles)
    with figure(path, width, 0.2 + rows * (sum(strips.values()) + title_height + 0.5)) as canvas:
        cells = canvas.add_gridspec(
            rows * len(strips), columns, height_ratios=[*strips.values()] * rows
        )
        grid: list[list[Axes]] = []
        for index, title in enumerate(titles):
            row, column = divmod(index, columns)
            stack: list[Axes] = []
            for level, ylabel in enumerate(strips):
                axes = canvas.add_subplot(
                    cells[row * len(strips) + level, column],
                    sharex=stack[0] if stack else None,
                    sharey=grid[0][level] if share_y and grid else None,
                )
                axes.set_ylabel("" if column else ylabel)
                axes.tick_params(
                    labelleft=not (share_y and column), labelbottom=level == len(strips) - 1
                )
                stack.append(axes)
            stack[0].set_title(title)
            stack[-1].set_xlabel(xlabel)
            grid.append(stack)
        yield grid
        canvas.align_ylabels()


def legend_below(axes: Axes) -> None:
    """The legend of one panel, under the whole figure."""
    axes.figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)


def _draw_curve(
    axes: Axes, points: pd.DataFrame, along: str, colour: str, marker: str, faint: bool = False
) -> Line2D:
    points = points.sort_values(along)
    x, eff, error = points[along], 100 * points["eff"], 100 * points["eff_err"]
    if len(points) == 1:
        axes.errorbar(x, eff, error, color=colour, linewidth=1)
    else:
        axes.fill_between(x, eff - error, eff + error, color=colour, alpha=0.15, linewidth=0)
    (line,) = axes.plot(x, eff, color=colour, marker=marker, markersize=4, linewidth=1.2)
    line.set_markevery(math.ceil(len(points) / 20))
    if faint:
        line.set(linestyle="--", markerfacecolor="white")
    return line


def draw_points(
    axes: Axes,
    x: pd.Series,
    y: pd.Series,
    y_error: pd.Series,
    colour: str,
    x_error: pd.Series | None = None,
) -> None:
    # The dark rim keeps the palette's pale colours visible on white.
    axes.errorbar(
        x, y, y_error, x_error, "o", color=colour, ms=4.5, mec="0.2", mew=0.5, elinewidth=1.2
    )


def _centre(axes: Axes, value: pd.Series, error: pd.Series) -> None:
    """Centre the y axis on zero. A bin of few events shows part of its bar, and sets no scale."""
    if value.notna().any():
        reach = value.abs() + np.where(error <= 5 * error.median(), error, -error)
        limit = 1.1 * reach.max() or 1
        axes.set_ylim(-limit, limit)


def _score(eff: float, error: float) -> str:
    return "failed" if math.isnan(eff) else f"{100 * eff:.2f} ± {100 * error:.2f}"


def _count(events: float) -> str:
    return f"{int(events):,}"
