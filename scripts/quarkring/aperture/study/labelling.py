"""Labelling the study's particles by tracking, and recording their first turn."""

import numpy as np
import pandas as pd

from quarkring.aperture.study.features import EIGHTHS, FIRST_TURN
from quarkring.aperture.tracking.tracker import Tracker
from quarkring.errors import check_count
from quarkring.progress import progress

BATCH = 256  # particles tracked together: enough for AT's full speed, and few enough for progress


def track(tracker: Tracker, launched: pd.DataFrame, turns: int) -> pd.DataFrame:
    """`launched` with `stable`, `turns_survived` and the first turn's coordinates.

    Those are `x_1, xp_1, y_1, yp_1` at 1/8 of the circumference, and likewise at 5/8 and 8/8:
    metres and radians from the closed orbit, and NaN once the particle is lost.
    """
    check_count("aperture.turns", turns)
    coordinates = tracker.start(launched["x"], launched["y"])
    positions = [tracker.ring.circumference * eighth / 8 for eighth in EIGHTHS]
    offsets = tracker.along_first_turn(coordinates, positions)[:4]
    offsets[1::2] /= 1 + tracker.orbit[4]  # AT's momenta, as slopes
    features = offsets.transpose(2, 0, 1).reshape(len(FIRST_TURN), len(launched))

    survived = np.zeros(len(launched), np.int64)
    with progress(what="Tracking", unit="particles", total=len(launched)) as bar:
        for first in range(0, len(launched), BATCH):
            batch = slice(first, first + BATCH)
            survived[batch] = tracker.advance(coordinates[:, batch], turns).turns_survived
            bar.update(len(survived[batch]))
    return launched.assign(
        stable=survived == turns,
        turns_survived=survived,
        **dict(zip(FIRST_TURN, features, strict=True)),
    )
