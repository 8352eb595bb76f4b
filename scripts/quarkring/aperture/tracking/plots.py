"""The phase space of tracked particles."""

import numpy as np
from matplotlib.axes import Axes

from quarkring.aperture.tracking.engine import Tracked
from quarkring.errors import check_choice

PLANES = {"x": ("x (mm)", "px (mrad)"), "y": ("y (mm)", "py (mrad)"), "z": ("δ (10⁻³)", "ct (mm)")}


def draw_result(axes: Axes, tracked: Tracked, plane: str = "x") -> None:
    """Every recorded turn, or else the last one, with a colour for each particle."""
    check_choice("plane", plane, list(PLANES))
    first = 2 * list(PLANES).index(plane)
    seen = tracked.coordinates[..., None] if tracked.trajectory is None else tracked.trajectory
    particle = np.repeat(np.arange(seen.shape[1]), seen.shape[2])
    across, up = 1e3 * seen[first : first + 2].reshape(2, -1)
    axes.scatter(across, up, 1 if seen.shape[2] > 1 else 6, particle, lw=0, rasterized=True)
    axes.set(xlabel=PLANES[plane][0], ylabel=PLANES[plane][1])
