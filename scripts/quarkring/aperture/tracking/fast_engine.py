"""The compiled tracker, behind the same interface as AT."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any

import at
import numpy as np

from quarkring.aperture.tracking import _layout as op
from quarkring.aperture.tracking.engine import NOT_RECORDED, Engine, waiting, youngest
from quarkring.aperture.tracking.merging import keeps_momentum, merged
from quarkring.aperture.tracking.passes import Machine
from quarkring.aperture.tracking.program import Program
from quarkring.aperture.tracking.translation import translate
from quarkring.fast.simd import LANES
from quarkring.fast.threads import parallel_map, thread_count

log = logging.getLogger(__name__)

FEWEST_TO_MERGE = 6  # particles of one momentum; fewer are better off sharing a vector with others
MOST_MOMENTA = 64  # whose merged programs are kept
WORTH_SHARING = 100_000  # particles × turns × operations; less is done before a thread wakes
# How the names of pass methods start that are the same in every turn. Particles of different ages
# may go through those together.
STEADY = ("Exact", "IdTable", "GWig", "Bnd", "Str", "Thin", "Drift", "Identity", "Corrector")


class FastEngine(Engine):
    """Tracks with the compiled kernels, on `threads` threads or as many as are allowed.

    What happens to a particle does not depend on the threads. In 6D, and among particles of one
    momentum, it does not depend on the others either, nor on how its turns are divided among calls.
    `left_to_at` counts, by pass method, the elements that AT tracks within each turn.
    """

    lanes = LANES
    work_per_call = 200_000_000

    def __init__(
        self,
        ring: at.Lattice,
        line: Sequence[at.Element] | None = None,
        threads: int | None = None,
        quiet: bool = False,
    ) -> None:
        super().__init__(ring, line)
        self.threads = threads or thread_count()
        # Added one by one, as AT does: the last bit of the length shows in the phase of the RF.
        *_, length = accumulate((element.Length for element in self.line), initial=0.0)
        machine = Machine(self.energy, self.particle.rest_energy, length)
        self.segments, foreign = translate(self.line, machine)
        self.left_to_at = dict(Counter(element.PassMethod for element in foreign))
        if foreign:
            named = ", ".join(f"{count} with {name}" for name, count in self.left_to_at.items())
            if not quiet:
                log.warning(f"AT itself tracks some elements, which is slower: {named}.")
            self.work_per_call = Engine.work_per_call
        own = [(each.program, each.affine) for each in self.segments if each.program]
        self._programs = [program for program, _ in own]
        self._constant_momentum = not any(element.longt_motion for element in foreign) and all(
            keeps_momentum(*segment) for segment in own
        )
        timed = any(op.LONGITUDINAL_LIMITS in program.codes for program in self._programs)
        self._needs_path_length = bool(foreign) or timed or not self._constant_momentum
        self._at_counts_turns = any(
            not element.PassMethod.startswith(STEADY)
            for each in self.segments
            if not each.program
            for element in self.line[each.first : each.last]
        )
        self._merged: Callable[[int, float], Program] = lru_cache(MOST_MOMENTA * len(own))(
            lambda index, delta: merged(*own[index], delta)
        )

    def advance(
        self,
        particles: np.ndarray,
        age: np.ndarray,
        goal: np.ndarray,
        trajectory: np.ndarray = NOT_RECORDED,
        path_length: bool = True,
    ) -> None:
        if not self._programs:
            super().advance(particles, age, goal, trajectory)
        elif len(self.segments) == 1:
            chosen = waiting(particles, age, goal)
            path_length = path_length or self._needs_path_length
            self._run(0, particles, chosen, age, goal, trajectory, path_length)
        else:
            choose = youngest if self._at_counts_turns else waiting
            while len(chosen := choose(particles, age, goal)):
                particles[chosen] = moved = self._shared_turn(particles[chosen], age[chosen])
                if len(trajectory):
                    trajectory[chosen, age[chosen]] = moved
                age[chosen] += ~np.isnan(moved[:, 0])

    def _shared_turn(self, particles: np.ndarray, ages: np.ndarray) -> np.ndarray:
        """One turn, of which AT tracks some segments."""
        everyone, index, turn = np.arange(len(particles)), 0, int(ages[0])
        for each in self.segments:
            if each.program:
                self._run(index, particles, everyone, ages.copy(), ages + 1, NOT_RECORDED, True)
                index += 1
            else:  # given the whole line, AT has the period of revolution that some elements need
                self.through_at(particles, 1, turn, [], start_elem=each.first, end_elem=each.last)
        return particles

    def _run(self, index: int, particles: np.ndarray, chosen: np.ndarray, *state: Any) -> None:
        """`state` is the other arguments of `Program.run`."""
        age, goal = state[:2]
        work_to_do = (goal - age)[chosen].sum() * len(self._programs[index].codes)
        pieces, threads = [], self.threads if work_to_do > WORTH_SHARING else 1
        for delta, group in self._by_momentum(particles, chosen):
            # Neighbours have like fates, so the threads get every other vector of them.
            parts = min(threads, -(-len(group) // LANES))
            owner = np.arange(len(group)) // LANES % max(parts, 1)
            pieces += [(delta, group[owner == part]) for part in range(parts)]

        def work(piece: tuple[float | None, np.ndarray]) -> None:
            program = self._programs[index] if piece[0] is None else self._merged(index, piece[0])
            program.run(particles, piece[1], *state)

        if len(pieces) == 1:
            work(pieces[0])
        else:
            parallel_map(work, pieces, threads=threads)

    def _by_momentum(
        self, particles: np.ndarray, chosen: np.ndarray
    ) -> list[tuple[float | None, np.ndarray]]:
        """Groups that share a momentum offset, and under None the particles that are in none."""
        if not self._constant_momentum or not len(chosen):
            return [(None, chosen)]
        deltas = particles[chosen, 4]
        if np.fmin.reduce(deltas) == (delta := np.fmax.reduce(deltas)):
            return [(float(delta) if abs(delta) < 1 else None, chosen)]
        distinct, which, counts = np.unique(deltas, return_inverse=True, return_counts=True)
        common = (counts >= FEWEST_TO_MERGE) & (np.abs(distinct) < 1)
        groups = [(float(distinct[k]), chosen[which == k]) for k in np.flatnonzero(common)]
        return [(None, chosen[~common[which]]), *groups]


ENGINES = ("fast", "reference")


def make_engine(
    name: str,
    ring: at.Lattice,
    line: Sequence[at.Element] | None = None,
    threads: int | None = None,
    quiet: bool = False,
) -> Engine:
    """`quiet` omits the warning about elements left to AT, which the whole ring has given."""
    return FastEngine(ring, line, threads, quiet) if name == "fast" else Engine(ring, line)
