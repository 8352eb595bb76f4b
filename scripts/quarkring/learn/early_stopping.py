"""Stopping a training once the loss on held-out rows no longer falls."""

from typing import Any

import numpy as np

from quarkring.errors import UserError


class EarlyStopping:
    """Keeps the `best` model, and stops after `patience` epochs without a lower loss."""

    def __init__(self, patience: int) -> None:
        self.patience = patience
        self.losses: list[float] = []
        self.lowest = np.inf
        self.best: Any = None
        self._waited = 0

    def should_stop(self, loss: float, model: Any) -> bool:
        """Takes the validation loss after an epoch, and the model that gave it."""
        self.losses.append(loss)
        self._waited += 1
        if loss < self.lowest:
            self.lowest, self.best, self._waited = loss, model, 0
        return self._waited == self.patience


def held_out_rows(rows: int, fraction: float | str) -> int:
    """How many of a model's training rows are used for early stopping instead of for fitting.

    "auto" is a fifth of them up to 1,000 rows, and never less than a twentieth.
    """
    held = max(min(rows // 5, 1000), rows // 20) if isinstance(fraction, str) else fraction * rows
    if not 0 < (held := max(1, int(held))) < rows:
        raise UserError(f"{rows} rows are too few, since some must be held out for early stopping.")
    return held
