"""Tracking with AT alone, which defines the interface and the results of the fast tracker."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import at
import numpy as np
from at.tracking.atpass import atpass

from quarkring.aperture.result import Plottable
from quarkring.errors import UserError
from quarkring.progress import progress

# AT still visits lost particles at every element, so they are dropped after stretches of turns
# that double from this one. Most losses come early.
FIRST_STRETCH = 4
BATCH = 4096  # particles that go through all their turns before the next start
NOT_RECORDED = np.empty((0, 0, 6))


@dataclass(frozen=True)
class Tracked(Plottable):
    coordinates: np.ndarray  # (6, particles) after the last turn; NaN for a lost particle
    turns_survived: np.ndarray  # full turns completed; all of them by a survivor
    # (6, particles, turns) after each turn, if recorded; NaN from the turn of loss
    trajectory: np.ndarray | None = None

    _drawn_by = ("tracking.plots", "draw_result")

    @property
    def lost(self) -> np.ndarray:
        return np.asarray(np.isnan(self.coordinates[0]))

    @property
    def particle_turns(self) -> int:
        """The turns tracked, counting each turn of loss."""
        return int(self.turns_survived.sum() + self.lost.sum())


class Engine:
    """Tracks particles through `line`, as elements of `ring`, with AT alone."""

    lanes = 1  # particles that are tracked side by side
    # Particles × turns × elements between two chances to show progress, or to stop at Ctrl-C.
    work_per_call = 5_000_000

    def __init__(self, ring: at.Lattice, line: Sequence[at.Element] | None = None) -> None:
        self.line = list(ring if line is None else line)
        self.energy, self.particle = float(ring.energy), ring.particle
        self._seen_by_at = False

    def track(
        self, start: np.ndarray, turns: int, record: bool = False, path_length: bool = True
    ) -> Tracked:
        """Take the (6, N) coordinates `start`, which stay as they are, through `turns` turns."""
        particles = np.array(start.T, np.float64, order="C")
        particles[~np.isfinite(particles).all(axis=1)] = np.nan
        count = len(particles)
        age, goal = np.zeros(count, np.int64), np.zeros(count, np.int64)
        trajectory = np.full((count, turns, 6), np.nan) if record else NOT_RECORDED
        with progress(what="Tracking", unit="particle-turns", total=count * turns) as bar:
            for first in range(0, count, BATCH):
                batch, done = slice(first, first + BATCH), 0
                state = particles[batch], age[batch], goal[batch], trajectory[batch]
                while done < turns and (alive := int(np.isfinite(state[0][:, 0]).sum())):
                    work = max(alive, self.lanes) * max(len(self.line), 1)
                    step = min(max(self.work_per_call // work, 1), turns - done)
                    goal[batch] = done = done + step
                    self.advance(*state, path_length)
                    bar.update(step * len(state[0]))
                bar.update((turns - done) * len(state[0]))
        return Tracked(particles.T, age, trajectory.transpose(2, 0, 1) if record else None)

    def advance(
        self,
        particles: np.ndarray,
        age: np.ndarray,
        goal: np.ndarray,
        trajectory: np.ndarray = NOT_RECORDED,
        path_length: bool = True,
    ) -> None:
        """Take the (N, 6) `particles` on, in place, until their `age` in turns is their `goal`.

        A lost particle is NaN, and its age is the full turns that it survived. If given,
        `trajectory[particle, age]` gets the coordinates after each turn. Without `path_length`,
        the caller has no use for ct, and an engine may leave it wrong.
        """
        places = [len(self.line)] if len(trajectory) else []
        while len(chosen := youngest(particles, age, goal)):
            turn = int(age[chosen[0]])
            turns = min(max(turn, FIRST_STRETCH), int(goal[chosen].min()) - turn)
            moving = particles[chosen]
            seen, losses = self.through_at(moving, turns, turn, places)
            age[chosen] = np.where(losses["islost"], losses["turn"], turn + turns)
            particles[chosen] = moving
            if places:
                trajectory[chosen, turn : turn + turns] = seen[:, :, 0].transpose(1, 2, 0)

    def through_at(
        self, particles: np.ndarray, turns: int, turn: int, places: Sequence[int], **part: int
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """AT's coordinates [coordinate, particle, place, turn] and its map of losses.

        This is the one use of `atpass`. `Lattice.track` ends in it, after scanning the lattice for
        longer than it takes to track ten particles around. It sizes no monitor's buffers, so the
        line must have no monitor of beam moments.
        """
        with refusals_of_at():
            seen, losses = atpass(
                self.line,
                particles.T,
                turns,
                refpts=np.asarray(places, np.uint32),
                turn=turn,
                energy=self.energy,
                particle=self.particle,
                # AT knows a list by its address, which an earlier list may have had.
                reuse=self._seen_by_at,
                losses=True,
                **part,
            )
        self._seen_by_at = True
        # AT marks a lost particle in x alone, and zeroes the rest.
        seen[:, np.isnan(seen[0])] = np.nan
        particles[losses["islost"]] = np.nan
        return seen, losses


@contextmanager
def refusals_of_at() -> Iterator[None]:
    try:
        yield
    except (AttributeError, RuntimeError) as error:
        raise UserError(
            f"AT cannot track the lattice: {str(error).rstrip('.')}. Fix or remove that element."
        ) from error


def waiting(particles: np.ndarray, age: np.ndarray, goal: np.ndarray) -> np.ndarray:
    return np.flatnonzero((age < goal) & ~np.isnan(particles[:, 0]))


def youngest(particles: np.ndarray, age: np.ndarray, goal: np.ndarray) -> np.ndarray:
    """Of those with turns to go, the ones of the lowest age, since AT has one count of turns."""
    chosen = waiting(particles, age, goal)
    return chosen[age[chosen] == age[chosen].min()] if len(chosen) else chosen
