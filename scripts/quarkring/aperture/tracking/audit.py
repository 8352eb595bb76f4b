"""A comparison of the fast tracker with AT, on the ring and the particles of a run."""

from typing import Any

import numpy as np

from quarkring.aperture.tracking.engine import Engine
from quarkring.aperture.tracking.fast_engine import FastEngine
from quarkring.aperture.tracking.tracker import Tracker
from quarkring.errors import AuditError

COORDINATE_TURNS = 3
TOLERANCE = 1e-10  # m and rad; rounding errors leave about 10⁻¹⁵
FATE_TURNS = 250  # at most, since a survivor of AT's costs as much as fifty of ours
SAMPLE = 8  # of the particles that survive, and as many of those that do not
LEAST_AGREEMENT = 0.75  # a chaotic particle's fate turns on rounding errors


def audit(tracker: Tracker, start: np.ndarray, turns: int) -> dict[str, Any] | None:
    """Track a sample of the (6, N) particles with both engines, and stop if they disagree.

    Coordinates are compared at a third of the survivors' amplitudes, where motion is regular.
    There is nothing to audit, and None is returned, if AT is the tracker's engine.
    """
    fast = tracker.engine
    if not isinstance(fast, FastEngine):
        return None
    reference, turns = Engine(tracker.ring, fast.line), min(turns, FATE_TURNS)
    random = np.random.default_rng(0)
    start = start[:, random.permutation(start.shape[1])[: 16 * SAMPLE]]
    lost = fast.track(start, turns, path_length=False).lost
    survivors, losses = np.flatnonzero(~lost)[:SAMPLE], np.flatnonzero(lost)[:SAMPLE]
    sample = np.concatenate([survivors, losses])
    agreeing = int(np.sum(reference.track(start[:, sample], turns).lost == lost[sample]))

    orbit = tracker.orbit[:, None]
    regular = np.hstack([orbit, orbit + (start[:, survivors] - orbit) / 3])
    ours, theirs = (each.track(regular, COORDINATE_TURNS).coordinates for each in (fast, reference))
    differences = np.where(np.isnan(ours) & np.isnan(theirs), 0, np.abs(ours - theirs))
    difference = float(differences.max())
    if not difference <= TOLERANCE or agreeing < LEAST_AGREEMENT * len(sample):
        raise AuditError(
            f"The fast tracker disagrees with AT on this lattice: coordinates differ by "
            f"{difference:.1e} after {COORDINATE_TURNS} turns, and {agreeing} of {len(sample)} "
            "particles have the same fate. Set engine to reference, and please report it."
        )
    return {
        "difference": difference,
        "tolerance": TOLERANCE,
        "coordinate_turns": COORDINATE_TURNS,
        "particles": len(sample),
        "agreeing": agreeing,
        "fate_turns": turns,
        "left_to_at": fast.left_to_at,
    }
