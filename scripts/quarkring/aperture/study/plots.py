"""Figures of the aperture study."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from quarkring.aperture.study.measures import upper_half_only
from quarkring.report.style import BLACK, SKY, VERMILION, figure, wrapped

MM = 1e3
GREY = "0.78"


def plot_accuracy(path: str | Path, summary: pd.DataFrame, colour: Mapping[str, str]) -> None:
    """Each model's accuracy on the test particles, with what it was trained on."""
    with figure(path, 6.4, 0.9 + 0.42 * len(summary)) as canvas:
        axes = canvas.subplots()
        for place, row in enumerate(summary.itertuples()):
            axes.errorbar(
                row.accuracy, place, xerr=row.accuracy_err, fmt="o", color=colour[row.model]
            )
        names = [
            f"{row.model}\n{row.dataset}, {row.n_train:,} trained" for row in summary.itertuples()
        ]
        axes.set_yticks(range(len(summary)), names)
        axes.set_ylim(len(summary) - 0.5, -0.5)
        axes.set_xlim(right=min(axes.get_xlim()[1], 1.002))
        axes.set_xlabel("accuracy on test particles")
        axes.locator_params("x", nbins=5)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        values = axes.secondary_yaxis("right")
        values.set_yticks(
            range(len(summary)),
            [
                "failed"
                if np.isnan(r.accuracy)
                else f"{100 * r.accuracy:.1f} ± {r.accuracy_err:.1%}"
                for r in summary.itertuples()
            ],
        )
        values.tick_params(length=0)
        values.spines["right"].set_visible(False)


def plot_maps(path: str | Path, particles: pd.DataFrame, wrong: Mapping[str, np.ndarray]) -> None:
    """Survivors and losses by starting point, with the test particles that each model got wrong."""
    x, y = (MM * particles[name].to_numpy() for name in "xy")
    stable = particles["stable"].to_numpy(bool)
    size = float(np.clip(12_000 / len(x), 1.5, 14))
    columns = min(len(wrong), 2 if len(wrong) <= 4 else 3)
    rows = -(-len(wrong) // columns)
    width = {1: 6.4, 2: 4.4, 3: 3.4}[columns]
    with figure(path, width * columns, 0.6 * width * rows + 0.7) as canvas:
        panels = canvas.subplots(rows, columns, squeeze=False, sharey=True).ravel()
        for axes, (model, numbers) in zip(panels, wrong.items(), strict=False):
            numbers = np.asarray(numbers, int)
            axes.scatter(x[stable], y[stable], size, SKY, lw=0, label="survives")
            axes.scatter(x[~stable], y[~stable], size, GREY, lw=0, label="lost")
            for chosen, marker, shade, label in (
                (numbers[~stable[numbers]], "x", VERMILION, "lost, predicted to survive"),
                (numbers[stable[numbers]], "+", BLACK, "survives, predicted lost"),
            ):
                axes.scatter(x[chosen], y[chosen], 14, shade, marker=marker, lw=0.8, label=label)
            axes.set_title(wrapped(f"{model}: {len(numbers):,} wrong", int(13 * width)))
            axes.grid(visible=False)
        for axes in panels[len(wrong) :]:
            axes.remove()
        canvas.supxlabel("x (mm)", size="medium")
        canvas.supylabel("y (mm)", size="medium")
        handles, labels = panels[0].get_legend_handles_labels()
        legend = canvas.legend(handles, labels, loc="outside upper center", ncols=4)
        for marker_in_legend in filter(None, legend.legend_handles):
            marker_in_legend.set(sizes=[24])


def plot_boundaries(
    path: str | Path,
    tracked: pd.DataFrame,
    predicted: Mapping[str, pd.DataFrame],
    colour: Mapping[str, str],
) -> None:
    """The tracked aperture, and over it the boundary that each model predicts."""
    with figure(path, 7.6, 4.2) as canvas:
        axes = canvas.subplots()
        axes.fill(*_outline(tracked), color="0.92", lw=0, zorder=0)
        axes.plot(*_outline(tracked), color="0.45", lw=2.6, label="tracked")
        used: list[str] = []
        for model, points in predicted.items():
            # Past the end of the palette, dashes tell two models of one colour apart.
            dashes = "--" if colour[model] in used else "-"
            axes.plot(*_outline(points), dashes, color=colour[model], lw=1.1, label=model)
            used.append(colour[model])
        if upper_half_only(tracked):
            axes.set_ylim(bottom=0)
        axes.set(xlabel="x (mm)", ylabel="y (mm)")
        canvas.legend(loc="outside right center")


def _outline(points: pd.DataFrame) -> np.ndarray:
    """x and y in millimetres, closed if the boundary goes all the way round."""
    line = MM * points[["x", "y"]].to_numpy()
    return (line if upper_half_only(points) else np.vstack([line, line[:1]])).T
