"""A ring made ready for measuring apertures: one full turn, and its closed orbit."""

import math
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import pairwise
from numbers import Real

import at
import numpy as np
from numpy.typing import ArrayLike

from quarkring.aperture.lattice.orbit import (
    APERTURE_ATTRIBUTES,
    closed_orbit,
    dispersive_offset,
    has_aperture,
    main_cavity,
    synchronous_orbit,
    without_apertures,
)
from quarkring.aperture.lattice.rings import check_lattice, divisible, full_turn
from quarkring.aperture.lattice.six_d import (
    is_set_to_6d,
    keep_single_particle_effects,
    switch_on_6d,
)
from quarkring.aperture.tracking.engine import Engine
from quarkring.aperture.tracking.fast_engine import ENGINES, make_engine
from quarkring.errors import UserError, check_choice, check_count, check_positive

# A particle exactly in the mid-plane stays there, and never shows a vertical instability. So it
# starts above it by as much as in AT's acceptance, or by a small share of a lower aperture.
OFF_MID_PLANE, SHARE_OF_HEIGHT = 1e-6, 1e-3
SAME_PLACE = 1e-6  # m; nearer than this to the end of an element, a position is at that end
FEWEST_PERIODS = 2.5  # of the synchrotron motion, for a 6D aperture to be trusted
LONGEST_PERIOD = 20_000  # turns; a flat RF potential has no period
MIRROR = np.array([1, 1, -1, -1, 1, 1])[:, None]


class Tracker:
    """A ring made ready for tracking. It works on a copy, and leaves `ring` as it is.

    dp                  relative momentum offset. In 6D it is the offset at launch, from which
                        particles go on to oscillate about the synchronous momentum
    six_d               with cavities and radiation damping, rather than at constant momentum.
                        None is as the lattice is set
    observe             where particles start: an element's name (the entrance of the first so
                        named), a position in metres, or None for the start of the lattice
    physical_apertures  whether the lattice's vacuum chamber stops particles
    rf_voltage          of all main cavities together, in volts; None keeps the lattice's
    engine, threads     as for `track`

    `ring` is then one full turn from that point, `orbit` the closed orbit there, and `engine`
    tracks it. `symmetric` says that the lower half plane mirrors the upper.
    """

    ring: at.Lattice
    orbit: np.ndarray
    engine: Engine
    dp: float
    six_d: bool
    symmetric: bool
    synchrotron_period: float  # in turns, or 0 in 4D
    _notes: list[str]
    _engine_name: str

    def __init__(
        self,
        ring: at.Lattice,
        dp: float = 0.0,
        six_d: bool | None = None,
        observe: str | float | None = None,
        physical_apertures: bool = True,
        rf_voltage: float | None = None,
        engine: str = "fast",
        threads: int | None = None,
    ) -> None:
        check_lattice(ring)
        check_choice("engine", engine, ENGINES)
        if six_d is not None:
            check_choice("aperture.six_d", six_d, (True, False))
        if threads is not None:
            check_count("threads", threads)
        if not isinstance(dp, Real) or not abs(float(dp)) < 1:
            raise UserError(f"aperture.dp is {dp!r}; give it as a fraction, as in 0.02 for 2%.")
        self.dp, self.six_d = float(dp), is_set_to_6d(ring) if six_d is None else bool(six_d)
        if rf_voltage is not None:
            check_positive("aperture.rf_voltage", rf_voltage)
            if not self.six_d:
                raise UserError(
                    "aperture.rf_voltage has no effect in 4D; set aperture.six_d to true, or "
                    "leave the voltage out."
                )
        whole = full_turn(ring)
        self._notes = keep_single_particle_effects(whole, self.six_d)
        if self.six_d:
            self._notes += switch_on_6d(whole, ring, rf_voltage)
        whole = _starting_at(whole, observe)
        self.ring = whole if physical_apertures else without_apertures(whole)
        steady = _without_variable_kicks(self.ring)
        self.synchrotron_period = 0.0
        if self.six_d:
            synchronous, tune = synchronous_orbit(steady)
            self.orbit = synchronous + dispersive_offset(steady, self.dp)
            self.synchrotron_period = 1 / max(tune, 1 / LONGEST_PERIOD)
        else:
            self.orbit = closed_orbit(steady, self.dp)
        line = [element for element in self.ring if not _inert(element)]
        self._engine_name, self.engine = engine, make_engine(engine, self.ring, line, threads)
        self._check_orbit_is_clear()
        if self.six_d and self.dp:
            self._check_inside_bucket(synchronous)
        self.symmetric = (
            steady is self.ring
            and all(map(_chamber_is_symmetric, line))
            and self._fields_are_symmetric()
        )

    def start(self, x: ArrayLike, y: ArrayLike, height: float = 1.0) -> np.ndarray:
        """The (6, N) coordinates of particles at x and y metres from the closed orbit.

        `height` is roughly that of the aperture, and matters where it is under a millimetre.
        """
        x, y = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
        x, y = x.ravel(), y.ravel()
        coordinates = np.asfortranarray(np.tile(self.orbit[:, None], len(x)))
        coordinates[0] += x
        coordinates[2] += np.where(y == 0, min(OFF_MID_PLANE, SHARE_OF_HEIGHT * height), y)
        return coordinates

    def warnings(self, turns: int) -> list[str]:
        """Sentences on what makes an aperture of so many turns less than it seems."""
        needed = math.ceil(FEWEST_PERIODS * self.synchrotron_period)
        if turns >= needed:
            return self._notes
        return [
            *self._notes,
            f"{turns:,} turns are fewer than {FEWEST_PERIODS} synchrotron periods of "
            f"{self.synchrotron_period:,.0f} turns, so this 6D aperture is an upper bound. Set "
            f"aperture.turns to {needed:,} or more.",
        ]

    def along_first_turn(self, coordinates: np.ndarray, positions: Sequence[float]) -> np.ndarray:
        """(6, N, positions): offsets from the closed orbit so many metres on, in rising order."""
        line, indices = _cut(self.ring, positions)
        moving, seen = np.column_stack([self.orbit, coordinates]), []
        for first, last in pairwise([0, *indices]):
            moving = self.through(line[first:last], moving)
            seen.append(moving[:, 1:] - moving[:, :1])
        return np.stack(seen, axis=2)

    def through(self, part: Sequence[at.Element], coordinates: np.ndarray) -> np.ndarray:
        """The (6, N) coordinates after one pass through a part of `ring`, in the first turn."""
        engine = make_engine(self._engine_name, self.ring, part, 1, quiet=True)
        return engine.track(coordinates, 1).coordinates

    def excursion(self, coordinates: np.ndarray, turns: int) -> np.ndarray:
        """Each particle's largest |x| or |y| anywhere in the ring over its next turns."""
        everywhere = range(len(self.engine.line))
        seen, _ = self.engine.through_at(np.array(coordinates.T, order="C"), turns, 0, everywhere)
        return np.asarray(np.nanmax(np.abs(seen[[0, 2]]), axis=(0, 2, 3)))

    def _check_orbit_is_clear(self) -> None:
        _, losses = self.engine.through_at(self.orbit[None].copy(), 1, 0, [])
        # In 6D, a particle far off momentum may be lost elsewhere, which the next check reports.
        if losses["islost"][0] and has_aperture(element := self.engine.line[losses["elem"][0]]):
            raise UserError(
                f"The closed orbit at dp = {self.dp:g} hits the physical aperture at "
                f"{element.FamName!r}; fix that, or set aperture.physical_apertures to false."
            )

    def _check_inside_bucket(self, synchronous: np.ndarray) -> None:
        """Outside the bucket, a particle slips through the RF wave, but may be lost only late.

        Off the nominal RF frequency the synchronous particle's ct grows too, so it is the measure.
        """
        turns = math.ceil(FEWEST_PERIODS * self.synchrotron_period)
        tracked = self.engine.track(np.column_stack([self.orbit, synchronous]), turns, record=True)
        cavity = main_cavity(self.ring)
        assert cavity is not None
        assert tracked.trajectory is not None
        lag = np.nan_to_num(tracked.trajectory[5, 0] - tracked.trajectory[5, 1])
        if np.ptp(lag) > at.constants.clight / cavity.Frequency:
            raise UserError(
                f"dp = {self.dp:g} is outside the RF bucket, so there is no aperture in 6D; choose "
                "an aperture.dp nearer to 0, or raise aperture.rf_voltage."
            )
        if tracked.lost[0]:
            raise UserError(
                f"At dp = {self.dp:g} even the particle on the closed orbit is lost, in turn "
                f"{tracked.turns_survived[0] + 1}; it is outside the RF bucket or the momentum "
                "acceptance. Choose an aperture.dp nearer to 0."
            )

    def _fields_are_symmetric(self) -> bool:
        """Whether mirror images stay so for a turn, which any skew field or offset would spoil."""
        amplitudes = np.geomspace(1e-7, 1e-1, 13)
        upper = self.orbit[:, None] + np.outer([1, 0.03, 0.7, 0.05, 0, 0], amplitudes)
        pairs = self.engine.track(np.hstack([upper, upper * MIRROR]), 1).coordinates
        upper, lower = np.hsplit(pairs, 2)
        # Lost pairs are NaN, and so count as no evidence.
        return not np.any(np.abs(upper - lower * MIRROR) > 1e-8 * amplitudes + 1e-14)


def _chamber_is_symmetric(element: at.Element) -> bool:
    """Whether its physical aperture, if it has one, is neither raised nor rolled."""
    attributes = vars(element)
    if attributes.keys().isdisjoint((*APERTURE_ATTRIBUTES, "Limits")):
        return True
    boxes = [np.ravel(attributes[name]) for name in ("RApertures", "Limits") if name in attributes]
    shift, turn = attributes.get("T1", np.zeros(6)), attributes.get("R1", np.eye(6))
    return np.allclose([*(box[2] + box[3] for box in boxes), shift[2], turn[2, 0]], 0)


def _inert(element: at.Element) -> bool:
    """Whether it leaves every particle exactly as it was, as markers and monitors do."""
    return (
        element.PassMethod in ("IdentityPass", "DriftPass")
        and element.Length == 0
        and vars(element).keys().isdisjoint((*APERTURE_ATTRIBUTES, "R1", "R2", "T1", "T2"))
    )


def _without_variable_kicks(ring: at.Lattice) -> at.Lattice:
    """The ring on which a closed orbit exists, or `ring` itself if it has none of them."""
    variable = [k for k, each in enumerate(ring) if each.PassMethod == "VariableThinMPolePass"]
    steady = ring.copy() if variable else ring
    for index in variable:
        steady[index] = at.Marker(ring[index].FamName)
    return steady


def _starting_at(ring: at.Lattice, observe: str | float | None) -> at.Lattice:
    if observe is None:
        return ring
    if isinstance(observe, str):
        names = [element.FamName for element in ring]
        if observe not in names:
            by_case = {name.lower(): name for name in names}
            near = [by_case[name] for name in get_close_matches(observe.lower(), by_case)]
            raise UserError(
                f"aperture.observe is {observe!r}, but no element has that name"
                + (f"; the nearest: {', '.join(near)}." if near else "; give a name or metres.")
            )
        return ring.rotate(names.index(observe))
    if not isinstance(observe, Real) or not 0 <= observe <= ring.circumference + SAME_PLACE:
        raise UserError(
            f"aperture.observe is {observe!r}; a position must be from 0 to "
            f"{ring.circumference:.6g} m."
        )
    line, (index,) = _cut(ring, [observe])
    ring[:] = line
    return ring.rotate(index)


def _cut(ring: at.Lattice, positions: Sequence[float]) -> tuple[list[at.Element], list[int]]:
    """The elements, divided where a position falls inside one, and the index at each position.

    For an element that cannot be divided, its nearer end serves.
    """
    line, indices = list(ring), []
    for position in positions:
        ends = np.cumsum([0.0, *(element.Length for element in line)])
        index = int(np.argmax(ends > position - SAME_PLACE))
        if position > ends[-1] - SAME_PLACE:
            index = len(line)  # past any thin elements that close the turn
        elif ends[index] > position + SAME_PLACE:
            element = line[index - 1]
            share = (position - ends[index - 1]) / element.Length
            if divisible(element):
                line[index - 1 : index] = element.divide([share, 1 - share])
            elif share < 0.5:
                index -= 1
        indices.append(index)
    return line, indices
