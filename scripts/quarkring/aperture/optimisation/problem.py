"""Judging one point: cheaply during the search, and in full for the figures that are reported."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import at
import numpy as np

from quarkring.aperture.acceptance.cases import Case
from quarkring.aperture.acceptance.grid import Grid
from quarkring.aperture.acceptance.launch import find_range
from quarkring.aperture.acceptance.lifetime_spec import LifetimeSpec
from quarkring.aperture.acceptance.momentum import momentum_aperture
from quarkring.aperture.acceptance.search import Aperture, find_aperture, measure
from quarkring.aperture.lattice.error_seeds.seed import with_errors
from quarkring.aperture.lattice.error_seeds.spec import ErrorSpec
from quarkring.aperture.optimisation.families import with_settings
from quarkring.aperture.optimisation.objectives import offsets_needed, score, times_beaten
from quarkring.aperture.optimisation.refit import Refit
from quarkring.aperture.tracking.tracker import Tracker
from quarkring.errors import AuditError, UserError

COARSE_RAYS, COARSE_STEPS, COARSE_POSITIONS = 21, 64, 12
SCREENING_SHARE = 4  # a point is first tracked for the turns divided by this
FEWEST_SCREENING_TURNS = 32
MARGIN = 1.3  # of a grid, around the edge from which it is sized
NEARLY_OFF = 1e-9  # a setting that has no effect on the beam


@dataclass(frozen=True)
class Problem:
    """Its methods take and return plain data, which goes to other processes and to a file."""

    ring: at.Lattice
    refit: Refit
    objectives: list[str]
    dp: list[float]
    turns: int
    rays: int
    tracking: dict[str, Any]  # arguments of `Tracker`
    errors: ErrorSpec | None
    search_seeds: Sequence[int | None]  # None is the ring without errors
    lifetime: LifetimeSpec

    @property
    def aperture_options(self) -> dict[str, Any]:
        """In 4D, the RF voltage is for the lifetime alone."""
        return self.tracking | ({} if self.tracking["six_d"] else {"rf_voltage": None})

    def lattice(self, settings: Sequence[float]) -> at.Lattice:
        return with_settings(self.ring, self.refit.families, settings)

    def seeded_lattice(self, settings: Sequence[float], seed: int | None) -> at.Lattice:
        """A magnet at exactly zero would get no errors, and move those of all that follow it."""
        if not self.errors or seed is None:
            return self.lattice(settings)
        lattice = self.lattice([setting or NEARLY_OFF for setting in settings])
        return with_errors(lattice, self.errors.model_dump(), seed)

    def judge(
        self, values: list[float], reach: list[float] | None, rivals: list[list[float]], places: int
    ) -> dict[str, Any]:
        """A point's scores on a coarse grid, as means over the search's seeds.

        reach   the largest |x| and |y| of a neighbour's aperture, from which the grid is sized
        rivals  scores of earlier points. Apertures only shrink with more turns, so a point that
                `places` of them beat after a few turns is not tracked further
        """
        with _silence():
            faults: list[str] = []
            settings = _attempt(faults, self.refit.settings, values)
            seeds = [_Seed(self, settings, seed, faults, reach) for seed in self.search_seeds]
            few = self.turns // SCREENING_SHARE
            screened = len(rivals) >= places and few >= FEWEST_SCREENING_TURNS
            for turns in [few] * screened + [self.turns]:
                scores = np.mean([seed.coarse_scores(turns) for seed in seeds], axis=0).tolist()
                if times_beaten(scores, rivals) >= places:
                    break
        reaches = [own for seed in seeds for own in seed.reaches.values() if own]
        return {
            "settings": settings,
            "scores": scores,
            "turns": turns,
            "reach": np.max(reaches, axis=0).tolist() if reaches else None,
            "fault": next(iter(faults), ""),
        }

    def verify(self, settings: list[float], seed: int | None, audit: bool) -> dict[str, Any]:
        """One seed as `find_aperture` and `momentum_aperture` measure it."""
        with _silence():
            faults: list[str] = []
            one, apertures, cases = _Seed(self, settings, seed, faults), {}, []
            options = self.aperture_options | {"processes": 1, "audit": audit}
            for dp in dict.fromkeys([0.0, *offsets_needed(self.objectives, self.dp)]):
                arguments = one.ring, self.turns, self.rays, dp
                found = _attempt(faults, find_aperture, *arguments, **options) if one.ring else None
                case = found.as_case() if found else Case({"fault": faults[-1]})
                kept = {name: table for name, table in case.tables.items() if name == "points"}
                apertures[dp] = found
                cases.append([dp, replace(case, tables=kept).as_plain()])
            lifetime = one.lifetime(self.turns, self.lifetime.positions, self.lifetime.method)
        scores = [score(objective, apertures, lifetime) for objective in self.objectives]
        return {"scores": scores, "cases": cases, "warnings": one.warnings}


class _Seed:
    """A point's ring with one seed of errors. Whatever fails adds to `faults`, and scores zero."""

    def __init__(
        self,
        problem: Problem,
        settings: Sequence[float] | None,
        seed: int | None,
        faults: list[str],
        reach: list[float] | None = None,
    ) -> None:
        self.problem, self.faults = problem, faults
        self.ring = _attempt(faults, problem.seeded_lattice, settings, seed) if settings else None
        self.reaches = dict.fromkeys(offsets_needed(problem.objectives, problem.dp), reach)
        self.warnings: list[str] = []
        self._trackers: dict[float, Tracker] = {}

    def coarse_scores(self, turns: int) -> list[float]:
        apertures = {
            dp: _attempt(self.faults, self._coarse_aperture, dp, turns) if self.ring else None
            for dp in self.reaches
        }
        positions = min(COARSE_POSITIONS, self.problem.lifetime.positions or COARSE_POSITIONS)
        lifetime = self.lifetime(turns, positions, "search")
        return [score(objective, apertures, lifetime)[0] for objective in self.problem.objectives]

    def lifetime(self, turns: int, positions: int | None, method: str) -> float:
        def seconds() -> float:
            given = self.problem.tracking
            options = {key: given[key] for key in ("rf_voltage", "physical_apertures", "engine")}
            options |= {"count": positions, "method": method, "processes": 1}
            found = momentum_aperture(self.ring, turns, **options)
            self.warnings += found.warnings
            return found.lifetime(**self.problem.lifetime.beam)  # type: ignore[arg-type]

        wanted = self.ring and "lifetime" in self.problem.objectives
        return (wanted and _attempt(self.faults, seconds)) or 0.0

    def _coarse_aperture(self, dp: float, turns: int) -> Aperture:
        if dp not in self._trackers:
            self._trackers[dp] = Tracker(self.ring, dp, threads=1, **self.problem.aperture_options)
        tracker = self._trackers[dp]
        if reach := self.reaches[dp]:
            x, y = MARGIN * reach[0], MARGIN * reach[1]
        else:
            limits = find_range(tracker, turns)
            x, y = limits.x, limits.y
        rays = min(self.problem.rays, COARSE_RAYS)
        found = measure(tracker, Grid(x, y, rays, COARSE_STEPS, not tracker.symmetric), turns)
        self.reaches[dp] = found.points[["x", "y"]].abs().max().tolist()
        return found


def _attempt[Result](
    faults: list[str], work: Callable[..., Result], *arguments: Any, **options: Any
) -> Result | None:
    try:
        return work(*arguments, **options)
    except AuditError:
        raise
    except (UserError, at.AtError, np.linalg.LinAlgError) as error:
        faults.append(str(error))
        return None


@contextmanager
def _silence() -> Iterator[None]:
    """What there is to say about the ring is said once, and not at every point."""
    logger = logging.getLogger("quarkring")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
