"""A line of elements as the arrays that the compiled tracker runs."""

from dataclasses import dataclass

import numpy as np

from quarkring.aperture.tracking._layout import BLOCK, ROW
from quarkring.aperture.tracking._turns import run_turns
from quarkring.aperture.tracking.engine import NOT_RECORDED
from quarkring.fast.threads import aligned


@dataclass(frozen=True)
class Program:
    codes: np.ndarray  # of each operation; see `_layout`
    starts: np.ndarray  # where its parameters are in `values`
    values: np.ndarray

    def run(
        self,
        particles: np.ndarray,
        chosen: np.ndarray,
        age: np.ndarray,
        goal: np.ndarray,
        trajectory: np.ndarray = NOT_RECORDED,
        path_length: bool = True,
    ) -> None:
        """See `run_turns`. Without `path_length`, ct means nothing afterwards."""
        block = aligned(7 * ROW, np.float64)
        block[:] = np.nan  # as every idle lane must be
        slots, turn = np.empty((2, BLOCK), np.int64)
        state = (particles, chosen, age, goal, trajectory, path_length)
        run_turns(self.codes, self.starts, self.values, *state, block, slots, turn)
