"""The momentum aperture along a ring, in 6D."""

import math
import time
import warnings
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import at
import numpy as np
import pandas as pd

from quarkring.aperture.acceptance.cases import Case
from quarkring.aperture.acceptance.first_loss import Bucket, FirstLosses, first_losses
from quarkring.aperture.acceptance.lifetime_spec import MOST_POSITIONS
from quarkring.aperture.acceptance.positions import chosen_positions, given_positions, period
from quarkring.aperture.acceptance.touschek import Touschek
from quarkring.aperture.lattice.equilibrium import rf_phase
from quarkring.aperture.lattice.orbit import in_4d, main_cavity, without_apertures
from quarkring.aperture.lattice.rings import cavities, cavities_at, check_lattice
from quarkring.aperture.result import Plottable
from quarkring.aperture.tracking.audit import audit as audit_tracker
from quarkring.aperture.tracking.engine import Engine
from quarkring.aperture.tracking.tracker import OFF_MID_PLANE, Tracker
from quarkring.errors import UserError, check_choice, check_count

STEP = 1e-3  # of δ
LARGEST_OFFSET = 0.3
TOTALS = ("rf_acceptance", "period", "particle_turns", "seconds")
OUT_OF_BUCKET = "(RF bucket)"


@dataclass(frozen=True)
class MomentumAperture(Plottable):
    positions: np.ndarray  # the elements at whose entrances it was tracked
    s: np.ndarray
    negative: np.ndarray  # the last δ before the first loss
    positive: np.ndarray
    losses: pd.DataFrame  # of those first losses: s, dp, turns_survived, s_lost, element
    profile: pd.DataFrame  # index, s, negative, positive of each element that the lifetime covers
    rf_acceptance: float
    period: float  # the length in which the ring repeats exactly, in m
    turns: int
    particle_turns: int
    seconds: float
    ring: at.Lattice = field(repr=False)  # as it was tracked
    warnings: tuple[str, ...] = ()
    audit: dict[str, Any] | None = None

    _drawn_by = ("acceptance.momentum_plots", "draw_result")

    @property
    def points(self) -> pd.DataFrame:
        columns = {"index": self.positions, "s": self.s}
        return pd.DataFrame(columns | {"negative": self.negative, "positive": self.positive})

    def lifetime(
        self,
        bunch_current: float,
        emittance_y: float,
        bunch_length: float | None = None,
        z_over_n: float | None = None,
    ) -> float:
        """The Touschek lifetime in seconds; see `Touschek.lifetime`."""
        beam = bunch_current, emittance_y, bunch_length, z_over_n
        return self._touschek.lifetime(self.profile, *beam)

    def as_case(self) -> Case:
        """For the tables of the workflow."""
        summary = {"negative": self.negative.max(), "positive": self.positive.min()}
        summary |= {name: getattr(self, name) for name in TOTALS}
        summary |= {"positions": len(self.s), "warning": " ".join(self.warnings)}
        tables = {"points": self.points, "losses": self.losses, "profile": self.profile}
        return Case(summary, tables, self.audit)

    @cached_property
    def _touschek(self) -> Touschek:
        return Touschek(self.ring)


def momentum_aperture(
    ring: at.Lattice,
    turns: int = 1000,
    positions: Any = None,
    *,
    count: int | None = None,
    method: str = "search",
    rf_voltage: float | None = None,
    physical_apertures: bool = True,
    engine: str = "fast",
    processes: int | None = None,
    audit: bool = False,
) -> MomentumAperture:
    """The largest sudden δ of each sign that a particle on the 6D closed orbit survives.

    positions  element indices, or other `refpts` of AT's. None chooses about `count` of them
    method     "scan" tracks every step of 0.001 up to the first loss; "search" tracks fewer

    RF and radiation are on. The other arguments are those of `find_aperture`.
    """
    began = time.perf_counter()
    check_choice("aperture.method", method, ("search", "scan"))
    check_count("aperture.turns", turns)
    tracker = radiating_tracker(ring, rf_voltage, physical_apertures, engine, processes)
    whole, places = tracker.ring, tracker.ring.get_s_pos(at.All)
    flat, length = in_4d(whole), period(whole)
    if positions is None:
        where = chosen_positions(flat, length, count)
    else:
        where = given_positions(whole, ring, positions)
    if len(where.tracked) > MOST_POSITIONS:
        raise UserError(
            f"There are {len(where.tracked):,} positions; give {MOST_POSITIONS:,} at most."
        )

    height = rf_acceptance(tracker, flat)
    offsets = STEP * np.arange(1, math.ceil(min(2 * height, LARGEST_OFFSET) / STEP) + 2)
    distinct, back = np.unique(where.tracked, return_inverse=True)
    start = _to_the_start(tracker, distinct, offsets)
    found = first_losses(tracker.engine, start, turns, _bucket(tracker, height), method)
    rung = found.rung.reshape(2, -1)
    negative, positive = np.round([[-STEP], [STEP]] * rung[:, back], 6)

    notes = tracker.warnings(turns)
    if not flat.energy_loss:
        notes = [*notes, "Nothing damps the particles, since thin bends do not radiate."]
    if (rung == len(offsets)).any():
        notes = [*notes, f"No loss was found up to δ = {offsets[-1]:.3g} at some positions."]
    for sentence in notes:
        warnings.warn(sentence, stacklevel=2)
    profile = {"index": where.covered, "s": places[where.covered]}
    profile |= {
        "negative": where.spread(places, negative),
        "positive": where.spread(places, positive),
    }
    sample = tracker.start(0, 0) + np.outer(np.eye(6)[4], np.concatenate([-offsets, offsets]))
    return MomentumAperture(
        positions=where.tracked,
        s=places[where.tracked],
        negative=negative,
        positive=positive,
        losses=_losses(tracker, distinct, found, offsets),
        profile=pd.DataFrame(profile),
        rf_acceptance=height,
        period=length,
        turns=turns,
        particle_turns=found.particle_turns,
        ring=whole,
        warnings=tuple(notes),
        audit=audit_tracker(tracker, sample, turns) if audit else None,
        seconds=time.perf_counter() - began,
    )


def radiating_tracker(
    ring: at.Lattice,
    rf_voltage: float | None = None,
    physical_apertures: bool = True,
    engine: str = "fast",
    threads: int | None = None,
) -> Tracker:
    """With RF and radiation on. A lattice with both on keeps its own choice of what radiates."""
    check_lattice(ring)
    if not any("Rad" in each.PassMethod or "Quant" in each.PassMethod for each in ring):
        ring = in_4d(ring)
    if not any(cavity.Frequency and (cavity.Voltage or rf_voltage) for cavity in cavities(ring)):
        raise UserError(
            "The momentum aperture needs an RF cavity with a voltage and a frequency, and the "
            "lattice has none. Add one, or give it aperture.rf_voltage."
        )
    return Tracker(ring, 0.0, True, None, physical_apertures, rf_voltage, engine, threads)


def rf_acceptance(tracker: Tracker, flat: at.Lattice) -> float:
    """Sands's height of the bucket of the main cavities. `flat` is the same ring in 4D."""
    ring, orbit = without_apertures(tracker.ring), tracker.orbit
    main = main_cavity(ring)
    assert main
    alike = cavities_at(ring, main.Frequency)
    voltage = abs(sum(each.Voltage * np.exp(1j * rf_phase(each, orbit[5])) for each in alike))
    coasting = ring.disable_6d(at.RFCavity, copy=True).track(orbit)[0].ravel()
    loss = min(ring.energy * (orbit[4] - coasting[4]), voltage)
    depth = math.sqrt(voltage**2 - loss**2) - loss * math.acos(loss / voltage)
    harmonic = main.Frequency * ring.circumference / at.constants.clight
    compaction = abs(without_apertures(flat).get_mcf())
    return math.sqrt(2 * depth / (math.pi * harmonic * compaction * ring.energy))


def _bucket(tracker: Tracker, height: float) -> Bucket:
    main = main_cavity(tracker.ring)
    assert main
    lag = tracker.orbit[5]
    slip = tracker.engine.track(tracker.orbit[:, None], 1).coordinates[5, 0] - lag
    return Bucket(lag, slip, at.constants.clight / main.Frequency, math.ceil(height / STEP))


def _kicked(tracker: Tracker, positions: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """[position, offset, coordinate] on the closed orbit, with a sudden offset of momentum."""
    bare = without_apertures(tracker.ring)
    orbit = bare.find_orbit(positions, orbit=tracker.orbit)[1]
    particles = np.repeat(orbit[:, None], offsets.shape[-1], axis=1)
    particles[..., 2] += OFF_MID_PLANE
    particles[..., 4] += offsets
    return particles


def _to_the_start(tracker: Tracker, positions: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """[sign, position, offset, coordinate] at the end of the turn, from where they go on."""
    particles = _kicked(tracker, positions, np.concatenate([-offsets, offsets]))
    line = list(tracker.ring)
    for number, (first, last) in enumerate(pairwise([*positions, len(line)]), 1):
        if last > first:
            moving = particles[:number].reshape(-1, 6)
            moving[:] = tracker.through(line[first:last], moving.T).T
    return particles.reshape(len(positions), 2, -1, 6).transpose(1, 0, 2, 3)


def _losses(
    tracker: Tracker, positions: np.ndarray, found: FirstLosses, offsets: np.ndarray
) -> pd.DataFrame:
    """AT tracks each first loss through its last turn, to name the element."""
    ring, places = tracker.ring, tracker.ring.get_s_pos(at.All)
    dp = np.repeat([-1, 1], len(positions)) * offsets[np.minimum(found.rung, len(offsets) - 1)]
    fresh = _kicked(tracker, positions, dp.reshape(2, -1).T).transpose(1, 0, 2).reshape(-1, 6)
    particles, age = found.before.copy(), found.age_before.copy()
    early = np.isnan(particles[:, 0])  # lost on the way to the start of the ring
    tracker.engine.advance(particles, age, np.where(found.slipped, age, found.turn + 1))
    whole, rows = Engine(ring), []
    for k, position in enumerate(np.tile(positions, 2)):
        if found.rung[k] == len(offsets):
            continue
        s_lost, name = np.nan, OUT_OF_BUCKET
        if not found.slipped[k]:
            start, first, turn = (fresh, position, 0) if early[k] else (particles, 0, age[k])
            _, loss = whole.through_at(
                start[k : k + 1].copy(), 1, int(turn), [], start_elem=int(first)
            )
            index = loss["elem"][0] if loss["islost"][0] else len(ring) - 1
            s_lost, name = places[index], ring[index].FamName
        rows.append((places[position], round(dp[k], 6), found.turn[k], s_lost, name))
    return pd.DataFrame(rows, columns=["s", "dp", "turns_survived", "s_lost", "element"])
