"""How often a lattice repeats in one turn, which its total bend tells."""

import math

import at

BEND_TOLERANCE = 2e-3  # of a turn; files round their angles


def total_bend(lattice: at.Lattice) -> float:
    """In turns, in the horizontal plane: a tilted bend counts by the cosine of its tilt."""
    angles = (
        element.BendingAngle * (element.R1[0, 0] if hasattr(element, "R1") else 1.0)
        for element in lattice
        if hasattr(element, "BendingAngle")
    )
    return abs(float(sum(angles))) / math.tau


def periods_by_bend(lattice: at.Lattice) -> int | None:
    """How many copies of the lattice close a circle, if a whole number of them does."""
    bend = total_bend(lattice)
    periods = round(1 / bend) if bend > BEND_TOLERANCE else 0
    return periods if abs(periods * bend - 1) < BEND_TOLERANCE else None
