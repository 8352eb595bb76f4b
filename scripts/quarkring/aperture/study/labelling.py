"""Labelling the study's particles by tracking, and recording their first turn."""

import pandas as pd

from quarkring.aperture.study.features import EIGHTHS, FIRST_TURN
from quarkring.aperture.tracking.tracker import Tracker
from quarkring.errors import check_count


def track(
    tracker: Tracker, launched: pd.DataFrame, turns: int, height: float = 1.0
) -> pd.DataFrame:
    """`launched` with `stable`, `turns_survived` and the first turn's coordinates.

    Those are `x_1, xp_1, y_1, yp_1` at 1/8 of the circumference, and likewise at 5/8 and 8/8:
    metres and radians from the closed orbit, and NaN once the particle is lost. `height` is
    that of the aperture, as for `Tracker.start`.
    """
    check_count("aperture.turns", turns)
    coordinates = tracker.start(launched["x"], launched["y"], height)
    positions = [tracker.ring.circumference * eighth / 8 for eighth in EIGHTHS]
    offsets = tracker.along_first_turn(coordinates, positions)[:4]
    offsets[1::2] /= 1 + tracker.orbit[4]  # AT's momenta, as slopes
    features = offsets.transpose(2, 0, 1).reshape(len(FIRST_TURN), len(launched))

    survived = tracker.engine.track(coordinates, turns, path_length=False).turns_survived
    return launched.assign(
        stable=survived == turns,
        turns_survived=survived,
        **dict(zip(FIRST_TURN, features, strict=True)),
    )
