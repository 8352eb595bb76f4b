"""The percentiles of each group's seeds, and which of them have a required aperture."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

SIZES = ("area", "x_min", "x_max", "y_max", "acceptance_x", "acceptance_y")
PERCENTILES = (5, 50, 95)
CONDITIONS = ["turns", "dimension", "location"]


def meets(summary: pd.DataFrame, required: Mapping[str, float]) -> pd.Series:
    """Whether each case has the required aperture, which a failed one has not."""
    sizes = summary[list(required)].abs()
    return (sizes >= np.abs(list(required.values()))).all(axis=1)


def percentiles(sizes: ArrayLike, axis: int = 0) -> np.ndarray:
    """`PERCENTILES` along an axis. The outer two are values that seeds have.

    Interpolation among few seeds would give a size above zero that the failed ones lack.
    """
    methods: tuple[Any, ...] = ("lower", "linear", "higher")
    return np.array(
        [
            np.percentile(np.asarray(sizes, float), share, axis, method=method)
            for share, method in zip(PERCENTILES, methods, strict=True)
        ]
    )


def seed_percentiles(summary: pd.DataFrame, keys: list[str], sizes: list[str]) -> pd.DataFrame:
    """A row for the seeds of each group, in which a failed seed counts as zero.

    `area_p5` is the area that at least 95% of the seeds have. Percentiles go by size, not sign.
    """
    rows = []
    for values, cases in summary.groupby(keys, sort=False):
        if (seeds := cases[~cases["ideal"]]).empty:
            continue
        row = dict(zip(keys, values, strict=True))
        row |= {"seeds": len(seeds), "failed": int((seeds["fault"] != "").sum())}
        for name in sizes:
            own = seeds[name].fillna(0)
            found = np.copysign(percentiles(own.abs()), own.sum()) + 0.0  # not -0.0
            row |= {
                f"{name}_p{share}": each for share, each in zip(PERCENTILES, found, strict=True)
            }
        rows.append(row | ({"meeting": seeds["meets"].mean()} if "meets" in seeds else {}))
    return pd.DataFrame(rows, columns=None if rows else [*keys, "seeds", "failed"])
