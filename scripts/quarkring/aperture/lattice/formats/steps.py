"""Choose how many steps AT takes through each magnet, so that the tunes have converged."""

import math

import at

from quarkring.aperture.lattice.periods import periods_by_bend

# The error in tune goes as the fourth power of a step's focusing phase, √K × length, and grows
# with the sum of that phase over the ring.
PHASE_PER_STEP = 0.07
USUAL_TOTAL_PHASE = 300.0
LONGEST_NONLINEAR_STEP = 0.1  # m
MOST_STEPS = 1000


def _phase(magnet: at.Multipole) -> float:
    gradient = math.hypot(magnet.PolynomB[1], magnet.PolynomA[1]) if magnet.MaxOrder else 0.0
    return math.hypot(math.sqrt(gradient) * magnet.Length, getattr(magnet, "BendingAngle", 0.0))


def set_steps(lattice: at.Lattice) -> None:
    magnets = [element for element in lattice if isinstance(element, at.Multipole)]
    total = sum(map(_phase, magnets)) * (periods_by_bend(lattice) or 1)
    per_step = PHASE_PER_STEP * (USUAL_TOTAL_PHASE / max(total, USUAL_TOTAL_PHASE)) ** 0.25
    for magnet in magnets:
        steps = _phase(magnet) / per_step
        if magnet.MaxOrder > 1:
            steps = max(steps, 2, abs(magnet.Length) / LONGEST_NONLINEAR_STEP)
        magnet.NumIntSteps = min(max(1, math.ceil(steps)), MOST_STEPS)
