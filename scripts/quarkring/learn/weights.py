"""How much each row counts in a measurement: classes count equally, and an event counts once."""

import numpy as np
from numpy.typing import ArrayLike

from quarkring.errors import UserError

MOST_ROWS_PER_EVENT = 1000  # on average


def balanced(positive: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The weights, scaled so that those of each class sum to 1."""
    classes = positive.astype(np.intp)
    sums = np.bincount(classes, weight, 2)
    if (sums <= 1e-9 * np.bincount(classes, np.abs(weight), 2)).any():
        raise UserError(
            f"The weights of the two classes sum to {sums[0]:g} and {sums[1]:g}. Both classes need "
            "a positive sum; use more events."
        )
    return weight / sums[classes]


def event_index(event: ArrayLike | None, rows: int) -> np.ndarray | None:
    """For each row, the first row with the same values of `event`. None if they all differ."""
    if event is None:
        return None
    keys = np.asarray(event)
    if keys.ndim not in (1, 2) or len(keys) != rows:
        raise UserError(f"event has the shape {keys.shape}; it must have {rows} rows.")
    if keys.dtype == object:  # text, or pandas' nullable integers
        import pandas as pd

        codes = pd.factorize(keys.ravel())[0].reshape(keys.shape)
        keys = np.where(codes < 0, np.nan, codes)
    if keys.ndim == 1 and (keys[1:] > keys[:-1]).all():  # which saves a sort
        return None
    axis = 0 if keys.ndim == 2 else None
    _, first, inverse = np.unique(keys, True, True, axis=axis, equal_nan=False)
    if len(first) == rows:
        return None
    if len(first) == 1 or rows > MOST_ROWS_PER_EVENT * len(first):
        raise UserError(
            f"event has {rows:,} rows and only {len(first):,} different values, so the errors "
            "would be meaningless. Add the columns that differ between events, or leave event out."
        )
    return first[inverse.ravel()]
