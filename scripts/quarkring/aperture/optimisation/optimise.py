"""`optimise_aperture`: check the request, search, and measure the finalists again."""

import logging
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import at

from quarkring.aperture.acceptance.lifetime_spec import LifetimeSpec
from quarkring.aperture.lattice.error_seeds.spec import ErrorSpec
from quarkring.aperture.lattice.rings import check_lattice, copied_lattice
from quarkring.aperture.lattice.six_d import is_set_to_6d
from quarkring.aperture.optimisation.problem import Problem
from quarkring.aperture.optimisation.refit import Refit
from quarkring.aperture.optimisation.result import Optimisation
from quarkring.aperture.optimisation.search import chosen_method, finalists, search
from quarkring.aperture.optimisation.spec import Knobs, OptimiseSpec
from quarkring.aperture.optimisation.verification import SEARCH_SEEDS, verify
from quarkring.aperture.optimisation.workers import Workers
from quarkring.aperture.tracking.tracker import Tracker
from quarkring.errors import check_count
from quarkring.fast.threads import thread_count
from quarkring.schema import validated

log = logging.getLogger(__name__)


class _Request(OptimiseSpec):
    knobs: Knobs
    errors: ErrorSpec | None
    lifetime: LifetimeSpec


def optimise_aperture(
    ring: at.Lattice,
    knobs: Mapping[str, Any],
    chromatic: Sequence[str] | None = None,
    evaluations: int = 300,
    turns: int = 1000,
    seed: int = 0,
    *,
    objective: str | Sequence[str] = "area",
    method: str = "auto",
    tune_families: Sequence[str] | None = None,
    population: int | None = None,
    dp: float | Sequence[float] = (-0.02, 0.02),
    errors: Mapping[str, Any] | None = None,
    search_seeds: int = 3,
    lifetime: Mapping[str, Any] | None = None,
    checkpoint: str | Path | None = None,
    rays: int = 50,
    six_d: bool | None = None,
    rf_voltage: float | None = None,
    observe: str | float | None = None,
    physical_apertures: bool = True,
    engine: str = "fast",
    processes: int | None = None,
    audit: bool = False,
) -> Optimisation:
    """Search for the strengths and tunes that give the largest aperture. `ring` is left as it is.

    knobs          for each family or pattern the bounds of a factor, as in {"S3*": (0.5, 1.5)}, or
                   {"strength": bounds}; for "tune_x" and "tune_y" the bounds of the tune
    chromatic      two families or patterns that keep the chromaticities. None takes the most
                   effective two that are not knobs, and [] lets the chromaticities change
    tune_families  the same for the tunes
    objective      area, x_aperture, x_min, x_max, y_max, off_momentum_area (the mean over `dp`) or
                   lifetime; or a list of two, for a Pareto front
    method         auto, cmaes, tpe, nsga2, or scan for a grid over one or two knobs
    population     the points that are tried at once, and so the most cores that can be used
    errors         the keys of `aperture.errors`, or {} for its defaults; None is the ideal ring
    search_seeds   how many seeds of those errors judge each point
    lifetime       the keys of `aperture.lifetime`
    checkpoint     a file that keeps every score, from which the same call goes on

    The other arguments are those of `find_aperture`. The result does not depend on `processes`.
    """
    began = time.perf_counter()
    check_lattice(ring)
    check_count("turns", turns)
    check_count("rays", rays, least=3)
    check_count("seed", seed, least=0, most=2**32 - 1)
    if processes is not None:
        check_count("processes", processes)
    given = {
        "knobs": knobs,
        "chromatic": chromatic,
        "tune_families": tune_families,
        "objective": objective,
        "method": method,
        "evaluations": evaluations,
        "population": population,
        "dp": dp,
        "errors": errors,
        "search_seeds": search_seeds,
        "lifetime": lifetime or {},
    }
    request: _Request = validated(_Request.model_validate, given)
    refit = Refit(ring, request.knobs, request)
    tracking: dict[str, Any] = {
        "six_d": is_set_to_6d(ring) if six_d is None else six_d,
        "rf_voltage": rf_voltage,
    }
    tracking |= {"observe": observe, "physical_apertures": physical_apertures, "engine": engine}
    searched = range(SEARCH_SEEDS, SEARCH_SEEDS + request.search_seeds)
    problem = Problem(
        ring=copied_lattice(ring),
        refit=refit,
        objectives=list(request.objective),
        dp=request.dp,
        turns=int(turns),
        rays=int(rays),
        tracking=tracking,
        errors=request.errors,
        search_seeds=list(searched) if request.errors else [None],
        lifetime=request.lifetime,
    )
    # This refuses the options that no point could be tracked with.
    Tracker(ring, **(problem.aperture_options if "lifetime" in request.objective else tracking))
    if refit.chosen:
        log.warning(refit.description)

    with Workers(problem, processes or thread_count(), checkpoint) as workers:
        points = search(problem, workers, request, int(seed))
        chosen = [0, *finalists(points, problem.turns)]
        verified = verify(problem, workers, {k: points[k].settings for k in chosen})
        best = verified.best
        audited = workers.map("verify", [(points[best].settings, None, True)] * bool(audit))
    audits = [
        {"lattice": "optimised" if best else "start", "dp": offset} | case["audit"]
        for answer in audited
        for offset, case in answer["cases"]
        if case["audit"]
    ]
    seconds = time.perf_counter() - began
    result = Optimisation(chosen_method(request), seconds, problem, points, verified, audits)
    for sentence in [result.verdict] * (not best) + result.warnings:
        log.warning(sentence)
    return result
