"""What a point is judged by. Every objective is positive, and larger is better."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from quarkring.aperture.acceptance.search import Aperture

LIFETIME_ERROR = 0.01  # relative; what its positions and its step in δ leave open


def offsets_needed(objectives: Sequence[str], dp: Sequence[float]) -> list[float]:
    """The momentum offsets at which apertures must be found."""
    on_momentum = not set(objectives) <= {"off_momentum_area", "lifetime"}
    return [0.0] * on_momentum + list(dp) * ("off_momentum_area" in objectives)


def score(
    objective: str, apertures: Mapping[float, Aperture | None], lifetime: float
) -> tuple[float, float]:
    """Its value, and the error that the grid leaves. A missing aperture counts as zero."""
    if objective == "lifetime":
        return lifetime, LIFETIME_ERROR * lifetime
    if objective == "off_momentum_area":
        off = [(a.area, a.area_err) if a else (0, 0) for dp, a in apertures.items() if dp]
        areas, errors = np.transpose(off)
        return float(areas.mean()), float(np.linalg.norm(errors) / len(off))
    if not (found := apertures[0.0]):
        return 0.0, 0.0
    if objective == "area":
        return found.area, found.area_err
    sizes = {"x_min": -found.x_min, "x_max": found.x_max, "y_max": found.y_max}
    value = min(sizes["x_min"], sizes["x_max"]) if objective == "x_aperture" else sizes[objective]
    angle = np.pi / 2 if objective == "y_max" else 0.0
    return value, float(np.interp(angle, found.angles, found.radii_err))


def times_beaten(scores: Any, rivals: Any) -> int:
    """How many of the [rival, objective] scores are better in one objective and worse in none."""
    rivals = np.reshape(rivals, (-1, len(scores)))
    return int(((rivals >= scores).all(axis=1) & (rivals > scores).any(axis=1)).sum())
