"""The tagging paper's figure 1d: what the Gaussian map's two operations do to one mode."""

from pathlib import Path

import numpy as np
import pandas as pd

from quarkring.quantum.gaussian.reference import states
from quarkring.report.style import figure

# Depth, βx and γx.
STATES = {"vacuum": (1, 0, 0), "displaced, βx = 1": (1, 1, 0), "squeezed, γx = 0.3": (2, 0, 0.3)}
GRID = np.linspace(-6, 6, 97)


def wigner_functions() -> pd.DataFrame:
    """`state, x, p, wigner`, with ħ = 2. That of a Gaussian state is a normal density."""
    x, p = (axis.ravel() for axis in np.meshgrid(GRID, GRID))
    tables = []
    for name, settings in STATES.items():
        (state,) = states(np.ones((1, 1)), *settings)
        offset, covariance = np.column_stack([x, p]) - state[0], state[1:]
        exponent = (offset @ np.linalg.inv(covariance) * offset).sum(axis=1)
        density = np.exp(-exponent / 2) / (2 * np.pi * np.sqrt(np.linalg.det(covariance)))
        tables.append(pd.DataFrame({"state": name, "x": x, "p": p, "wigner": density}))
    return pd.concat(tables, ignore_index=True)


def plot_wigner(path: str | Path, table: pd.DataFrame) -> None:
    with figure(path, 8.4, 2.9) as canvas:
        panels = canvas.subplots(1, len(STATES), sharey=True)
        for axes, (name, rows) in zip(panels, table.groupby("state", sort=False), strict=True):
            density = rows["wigner"].to_numpy().reshape(len(GRID), -1)
            shown = axes.contourf(GRID, GRID, density, np.linspace(0, 0.16, 17), cmap="Blues")
            axes.set(title=name, xlabel="x (√(ħ/2))", aspect=1)
            axes.grid(visible=False)
        panels[0].set_ylabel("p (√(ħ/2))")
        canvas.colorbar(shown, ax=panels, label="Wigner function (2/ħ)", shrink=0.9)
