"""The figures that suit any table: ROC curves, and the spectra of kernels."""

from collections.abc import Mapping
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd

from quarkring.report.style import GUIDE, figure, wrapped

STYLES = ("-", "--", "-.", ":")


def plot_roc(path: str | Path, tags: Mapping[str, pd.DataFrame], colour: Mapping[str, str]) -> None:
    with figure(path, 6.6, 4.6) as canvas:
        axes, lines = canvas.subplots(), []
        for (model, rows), style in zip(tags.items(), cycle(STYLES)):
            sums = rows.pivot_table("weight", "vote", "flavour", "sum", 0).to_numpy()[::-1]
            rates = np.vstack([[0, 0], 100 * sums.cumsum(axis=0) / sums.sum(axis=0)])
            lines += axes.plot(*rates.T, style, color=colour[model])
        axes.plot([0, 100], [0, 100], color=GUIDE, lw=0.6)
        axes.set(xlabel="false positive rate (%)", ylabel="true positive rate (%)")
        canvas.legend(lines, [wrapped(model, 24) for model in tags], loc="outside right center")


def plot_spectra(path: str | Path, spectra: pd.DataFrame, colour: Mapping[str, str]) -> None:
    models = dict(list(spectra.groupby("model", sort=False)))
    with figure(path, 6.6, 3.4) as canvas:
        axes, lines = canvas.subplots(), []
        for (model, own), style in zip(models.items(), cycle(STYLES)):
            lines += axes.loglog(own["rank"], own["share"], style, color=colour[str(model)])
        axes.set(xlabel="rank of the eigenvalue", ylabel="share of the trace", ylim=(1e-7, 1.3))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:g}")
        names = [wrapped(str(model), 24) for model in models]
        canvas.legend(lines, names, loc="outside right center")
