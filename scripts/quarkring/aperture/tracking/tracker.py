"""Track particles around a ring with AT, from a chosen point and about the closed orbit."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from numbers import Real

import at
import numpy as np
from at.tracking.atpass import atpass
from numpy.typing import ArrayLike

from quarkring.aperture.lattice.orbit import (
    APERTURE_ATTRIBUTES,
    closed_orbit,
    synchronous_orbit,
    without_apertures,
)
from quarkring.aperture.lattice.rings import cavities, full_turn
from quarkring.errors import UserError

# A particle exactly in the mid-plane stays there, and never shows a vertical instability.
OFF_MID_PLANE = 1e-6  # m, as in AT's acceptance
SAME_PLACE = 1e-6  # m; nearer than this to the end of an element, a position is at that end
# AT still visits lost particles at every element, so they are dropped after stretches of turns
# that double from this one. Most losses come early.
FIRST_STRETCH = 4
MIRROR = np.array([1, 1, -1, -1, 1, 1])[:, None]


@dataclass(frozen=True)
class Tracked:
    turns_survived: np.ndarray  # full turns completed in this call; all of them by a survivor
    particle_turns: int  # turns tracked, counting each turn of loss
    # (6, particles, turns) after each turn, closed orbit included; NaN from the turn of loss
    trajectory: np.ndarray | None = None


class Tracker:
    """A ring made ready for tracking. It works on a copy, and leaves `ring` as it is.

    dp                  relative momentum offset. In 6D it is the offset at launch, from which
                        particles go on to oscillate about the synchronous momentum
    six_d               with cavities and radiation damping, rather than at constant momentum
    observe             where particles start: an element's name (the entrance of the first so
                        named), a position in metres, or None for the start of the lattice
    physical_apertures  whether the lattice's vacuum chamber stops particles

    `ring` is then one full turn from that point, and `orbit` the closed orbit there. `symmetric`
    says that the lower half plane mirrors the upper.
    """

    ring: at.Lattice
    dp: float
    orbit: np.ndarray
    symmetric: bool
    _line: list[at.Element]  # `ring` less its markers and monitors

    def __init__(
        self,
        ring: at.Lattice,
        dp: float = 0.0,
        six_d: bool = False,
        observe: str | float | None = None,
        physical_apertures: bool = True,
    ) -> None:
        if not isinstance(ring, at.Lattice):
            raise UserError(f"The ring is a {type(ring).__name__}; load it with load_ring first.")
        if not isinstance(dp, Real) or not abs(float(dp)) < 1:
            raise UserError(f"aperture.dp is {dp!r}; give it as a fraction, as in 0.02 for 2%.")
        ring = _starting_at(full_turn(ring), observe)
        self.ring = ring if physical_apertures else without_apertures(ring)
        self.dp, self.six_d = float(dp), six_d
        self.orbit = closed_orbit(self.ring, self.dp)
        if six_d:
            dispersive = self.orbit - closed_orbit(self.ring)
            _switch_on_6d(self.ring)
            self.orbit = synchronous_orbit(self.ring) + dispersive
        self._line = [element for element in self.ring if not _inert(element)]
        self._check_orbit_is_clear()
        self.symmetric = (
            all(map(_chamber_is_symmetric, self._line)) and self._fields_are_symmetric()
        )

    def start(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        """The (6, N) coordinates of particles at x and y metres from the closed orbit."""
        x, y = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
        x, y = x.ravel(), y.ravel()
        coordinates = np.asfortranarray(np.tile(self.orbit[:, None], len(x)))
        coordinates[0] += x
        coordinates[2] += np.where(np.abs(y) < OFF_MID_PLANE, OFF_MID_PLANE, y)
        return coordinates

    def advance(
        self, coordinates: np.ndarray, turns: int, first_turn: int = 0, record: bool = False
    ) -> Tracked:
        """Take particles `turns` further, in place. A lost particle's coordinates are all NaN.

        `first_turn` is how many turns they have behind them, which sets the phase of the RF.
        """
        if coordinates.dtype != np.float64 or coordinates.ndim != 2 or len(coordinates) != 6:
            raise TypeError("coordinates must be a (6, N) array of float64, as from start().")
        count = coordinates.shape[1]
        survived = np.zeros(count, np.int64)
        trajectory = np.full((6, count, turns), np.nan) if record else None
        alive = entered = np.flatnonzero(np.isfinite(coordinates).all(axis=0))
        done = 0
        while done < turns and len(alive):
            stretch = min(max(done, FIRST_STRETCH), turns - done)
            moving = np.asfortranarray(coordinates[:, alive])
            seen, losses = self._pass(
                self._line, moving, stretch, [len(self._line)] if record else [], first_turn + done
            )
            lost = losses["islost"]
            survived[alive] = np.where(
                lost, losses["turn"].astype(int) - first_turn, done + stretch
            )
            coordinates[:, alive] = np.where(lost, np.nan, moving)
            if trajectory is not None:
                trajectory[:, alive, done : done + stretch] = seen[:, :, 0]
            alive = alive[~lost]
            done += stretch
        return Tracked(survived, int(survived.sum()) + len(entered) - len(alive), trajectory)

    def along_first_turn(self, coordinates: np.ndarray, positions: Sequence[float]) -> np.ndarray:
        """(6, N, positions): offsets from the closed orbit so many metres on, in rising order."""
        line, indices = _cut(self.ring, positions)
        moving = np.asfortranarray(np.column_stack([self.orbit, coordinates]))
        seen = self._pass(line, moving, 1, indices)[0][..., 0]
        return seen[:, 1:] - seen[:, :1]

    def excursion(self, coordinates: np.ndarray, turns: int) -> np.ndarray:
        """Each particle's largest |x| or |y| anywhere in the ring over its next turns."""
        moving = np.array(coordinates, order="F")
        seen, _ = self._pass(self._line, moving, turns, range(len(self._line)))
        return np.nanmax(np.abs(seen[[0, 2]]), axis=(0, 2, 3))

    def _pass(
        self,
        line: list[at.Element],
        coordinates: np.ndarray,
        turns: int,
        places: Sequence[int],
        first_turn: int = 0,
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        # `Lattice.track` ends in this call, after scanning the lattice for longer than it takes to
        # track ten particles around it. AT ignores `reuse` if it last saw other elements.
        seen, losses = atpass(
            line,
            coordinates,
            int(turns),
            refpts=np.asarray(places, np.uint32),
            turn=int(first_turn),
            energy=float(self.ring.energy),
            particle=self.ring.particle,
            reuse=True,
            losses=True,
        )
        # AT marks a lost particle in x alone, and zeroes the rest.
        seen[:, np.isnan(seen[0])] = np.nan
        return seen, losses

    def _check_orbit_is_clear(self) -> None:
        _, losses = self._pass(self._line, self.orbit.reshape(6, 1).copy("F"), 1, [])
        if losses["islost"][0]:
            raise UserError(
                f"The closed orbit at dp = {self.dp:g} hits the physical aperture at "
                f"{self._line[losses['elem'][0]].FamName!r}; fix that, or set "
                "aperture.physical_apertures to false."
            )

    def _fields_are_symmetric(self) -> bool:
        """Whether mirror images stay so for a turn, which any skew field or offset would spoil."""
        amplitudes = np.geomspace(1e-5, 1e-1, 9)
        upper = self.orbit[:, None] + np.outer([1, 0.03, 0.7, 0.05, 0, 0], amplitudes)
        lower = upper * MIRROR
        self.advance(upper, 1)
        self.advance(lower, 1)
        # Lost pairs are NaN, and so count as no evidence.
        return not np.any(np.abs(upper - lower * MIRROR) > 1e-8 * amplitudes)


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


def _switch_on_6d(ring: at.Lattice) -> None:
    if not any(cavity.Voltage and cavity.Frequency > 0 for cavity in cavities(ring)):
        raise UserError(
            "6D tracking needs an RF cavity with a voltage and a frequency, and the lattice has "
            "none: radiation would lose every particle. Add one, or set aperture.six_d to false."
        )
    # An aperture is a property of single particles, and must not depend on random numbers.
    ring.enable_6d(collective_pass=None, diffusion_pass=None, simplequantdiff_pass=None)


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
    if not 0 <= observe <= ring.circumference + SAME_PLACE:
        raise UserError(
            f"aperture.observe is {observe!r}; a position must be from 0 to "
            f"{ring.circumference:.6g} m."
        )
    line, (index,) = _cut(ring, [observe])
    ring[:] = line
    return ring.rotate(index)


def _cut(ring: at.Lattice, positions: Sequence[float]) -> tuple[list[at.Element], list[int]]:
    """The elements, divided where a position falls inside one, and the index at each position."""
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


def divisible(element: at.Element) -> bool:
    """Whether two parts act as the whole does. In any other element, its nearer end serves."""
    misaligned = any(np.any(getattr(element, name, 0)) for name in ("T1", "T2", "R1", "R2"))
    return isinstance(element, at.Drift | at.Multipole) and not misaligned
