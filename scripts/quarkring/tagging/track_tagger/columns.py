"""Finding the columns of tracks in a user's frame or array."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from quarkring.errors import UserError
from quarkring.learn.padding import float_rows
from quarkring.learn.track_names import track_features
from quarkring.tagging.events.layouts import LAYOUTS


def track_columns(X: Any, variables: Sequence[str] = ()) -> tuple[str, ...]:
    """The features of the layout that fits `X` best, and of any further `variables`."""
    if hasattr(X, "columns"):
        columns = set(X.columns)
        found = [
            [name for name in layout.variables if columns.intersection(track_features([name]))]
            for layout in LAYOUTS
        ]
        if any(found):
            layout, own = max(zip(LAYOUTS, found, strict=True), key=lambda pair: len(pair[1]))
            more = layout.with_variables(variables)[len(layout.variables) :]
            return track_features([*own, *more])
    else:
        for layout in LAYOUTS:
            if np.shape(X)[1:] == (len(names := track_features(layout.with_variables(variables))),):
                return names
    raise UserError(
        f'This model needs tracks, in columns like "{LAYOUTS[0].feature_names[0]}". Give it a '
        "frame from read_events, or an array with all the features of one Belle II layout."
    )


def track_rows(X: Any, features: Sequence[str]) -> np.ndarray:
    """The features as float32. Columns are found by name, so their order does not matter."""
    columns = getattr(X, "columns", features)
    if missing := [name for name in features if name not in columns]:
        raise UserError(
            f'The events lack the column "{missing[0]}". A variable needs all five ranks of '
            "both charges, in training and in tagging."
        )
    return float_rows(X, features)
