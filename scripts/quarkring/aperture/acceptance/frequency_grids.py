"""The frequency maps of the workflow: over x and y, over x and δ, and along each axis."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from quarkring.aperture.acceptance.cases import Case
from quarkring.aperture.acceptance.frequency_analysis import analyse
from quarkring.aperture.acceptance.launch import find_range
from quarkring.aperture.tracking.audit import audit
from quarkring.aperture.tracking.tracker import Tracker

SMALL = 1e-3  # of the range: the amplitude in a plane that is not scanned


def frequency_case(
    tracker: Tracker, turns: int, points: int, x: float | None, y: float | None, dp: float
) -> Case:
    """`x`, `y` and `dp` are how far the maps reach. None reaches just beyond the aperture."""
    if x is None or y is None:
        reach = find_range(tracker, turns)
        x, y = x or reach.x, y or reach.y
    across, offsets = np.linspace(-x, x, points), np.linspace(-dp, dp, points)
    up = y * (np.arange(points) + 0.5) / points
    launches: dict[str, tuple[ArrayLike, ...]] = {
        "x-y": (across, up[:, None], 0.0),
        "x-dp": (across, SMALL * y, offsets[:, None]),
        "x": (across, SMALL * y, 0.0),
        "y": (SMALL * x, up, 0.0),
        "dp": (SMALL * x, SMALL * y, offsets),
    }
    grids = [np.reshape(np.broadcast_arrays(*each), (3, -1)) for each in launches.values()]
    all_x, all_y, all_dp = np.hstack(grids)
    tunes: pd.DataFrame = analyse(tracker, all_x, all_y, all_dp, turns)
    tunes["part"] = np.repeat(list(launches), [grid.shape[1] for grid in grids])
    flat = tunes[tunes["part"] == "x-y"]
    summary = {"surviving": flat["diffusion"].notna().mean()}
    summary["median_diffusion"] = flat["diffusion"].dropna().median()
    start = tracker.start(flat["x"], flat["y"])
    return Case(summary, {"tunes": tunes}, audit(tracker, start, turns))
