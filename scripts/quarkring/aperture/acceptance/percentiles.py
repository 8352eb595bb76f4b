"""The percentiles of each group's seeds, and which of them have a required aperture."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

SIZES = ("area", "x_min", "x_max", "y_max", "acceptance_x", "acceptance_y")
PERCENTILES = (5, 50, 95)
CONDITIONS = ["turns", "dimension", "location"]


def meets(summary: pd.DataFrame, required: Mapping[str, float]) -> pd.Series:
    """Whether each case has the required aperture, which a failed one has not."""
    sizes = summary[list(required)].abs()
    return (sizes >= np.abs(list(required.values()))).all(axis=1)


def seed_percentiles(summary: pd.DataFrame, keys: list[str], sizes: list[str]) -> pd.DataFrame:
    """A row for the seeds of each group, in which a failed seed counts as zero.

    `area_p5` is the area that 95% of the seeds exceed. Percentiles go by size, whatever the sign.
    """
    rows = []
    for values, seeds in summary[~summary["ideal"]].groupby(keys, sort=False):
        row = dict(zip(keys, values, strict=True))
        row |= {"seeds": len(seeds), "failed": int((seeds["fault"] != "").sum())}
        for name in sizes:
            own = seeds[name].fillna(0)
            found = np.copysign(np.percentile(own.abs(), PERCENTILES), own.sum())
            row |= {
                f"{name}_p{share}": each for share, each in zip(PERCENTILES, found, strict=True)
            }
        rows.append(row | ({"meeting": seeds["meets"].mean()} if "meets" in seeds else {}))
    return pd.DataFrame(rows, columns=None if rows else [*keys, "seeds", "failed"])
