"""The one compiled function of the tracker, which serves every lattice."""

import math

import numpy as np

from quarkring.aperture.tracking import _layout as op
from quarkring.aperture.tracking._layout import (
    CT,
    DELTA,
    INVERSE,
    PROBE_COUNT,
    ROW,
    SAMPLE_SIZE,
    X,
    Y,
)
from quarkring.aperture.tracking._losses import amplitude_limit, chamber, stretch
from quarkring.aperture.tracking._magnets import (
    curved_magnet,
    linear_magnet,
    magnet,
    radiating_magnet,
    solenoid,
)
from quarkring.aperture.tracking._maps import (
    bend_edge,
    cavity,
    curved_edge,
    drift,
    matrix,
    quadrupole_fringe,
    thin_kick,
)
from quarkring.fast.jit import compiled
from quarkring.fast.simd import LANES, load, store


@compiled
def run_turns(
    codes: np.ndarray,
    starts: np.ndarray,
    values: np.ndarray,
    particles: np.ndarray,
    chosen: np.ndarray,
    age: np.ndarray,
    goal: np.ndarray,
    trajectory: np.ndarray,
    path_length: bool,
    block: np.ndarray,
    slots: np.ndarray,
    turn: np.ndarray,
) -> None:
    """Take the `chosen` rows of `particles` on until their `age`, in full turns, is their `goal`.

    A lost particle becomes NaN, and gives its lane to the next that waits. Unless it is empty,
    `trajectory[particle, age]` gets the coordinates after each turn. The last three are work space.
    """
    count = waiting = 0
    while True:
        while count < len(slots) and waiting < len(chosen):
            particle = chosen[waiting]
            for row in range(6):
                block[count + row * ROW] = particles[particle, row]
            slots[count], turn[count] = particle, age[particle]
            count, waiting = count + 1, waiting + 1
        if count == 0:
            return
        for v in range(0, count, LANES):  # afresh, so that an interruption changes no rounding
            store(block, v + INVERSE, 1.0 / (1.0 + load(block, v + DELTA)))

        for index in range(len(codes)):
            code, at = codes[index], starts[index]
            if code == op.STRETCH:
                stretch(block, count, values, at, path_length)
            elif code == op.MAGNET:
                magnet(block, count, values, at, path_length)
            elif code == op.DRIFT:
                drift(block, count, values, at)
            elif code == op.AMPLITUDE_LIMIT:
                amplitude_limit(block, count)
            elif code == op.RADIATING_MAGNET:
                radiating_magnet(block, count, values, at)
            elif code == op.CURVED_MAGNET:
                curved_magnet(block, count, values, at, path_length)
            elif code == op.THIN_KICK:
                thin_kick(block, count, values, at)
            elif code == op.BEND_EDGE:
                bend_edge(block, count, values, at)
            elif code == op.CURVED_EDGE:
                curved_edge(block, count, values, at)
            elif code == op.QUADRUPOLE_FRINGE:
                quadrupole_fringe(block, count, values, at)
            elif code == op.LINEAR_MAGNET:
                linear_magnet(block, count, values, at)
            elif code == op.SOLENOID:
                solenoid(block, count, values, at)
            elif code == op.MATRIX:
                matrix(block, count, values, at)
            elif code == op.CAVITY:
                cavity(block, count, values, at, turn)
            elif code in (op.CHAMBER, op.LONGITUDINAL_LIMITS):
                across = code == op.CHAMBER
                chamber(block, count, values, at, X if across else DELTA, Y if across else CT)
            else:  # SAMPLE and RESTART, by which `merging` measures a stretch with its probes
                for entry in range(SAMPLE_SIZE):
                    place = entry // PROBE_COUNT * ROW + entry % PROBE_COUNT
                    values[at + entry] = block[place]
                    if code == op.RESTART:
                        block[place] = values[entry]

        for slot in range(count - 1, -1, -1):
            particle = slots[slot]
            total = 0.0
            for row in range(6):
                total += block[slot + row * ROW]
            alive = math.isfinite(total)
            if alive and len(trajectory):
                for row in range(6):
                    trajectory[particle, turn[slot], row] = block[slot + row * ROW]
            turn[slot] += alive
            if alive and turn[slot] < goal[particle]:
                continue
            age[particle], count = turn[slot], count - 1
            for row in range(6):
                particles[particle, row] = block[slot + row * ROW] if alive else np.nan
            for row in range(6):
                block[slot + row * ROW] = block[count + row * ROW]
                block[count + row * ROW] = np.nan
            slots[slot], turn[slot] = slots[count], turn[count]
