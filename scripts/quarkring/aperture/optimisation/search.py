"""The search: generations of points, each judged cheaply, and the choice of finalists."""

import math
from dataclasses import dataclass

import numpy as np

from quarkring.aperture.optimisation.objectives import times_beaten
from quarkring.aperture.optimisation.optimisers import (
    CovarianceAdaptation,
    Optimiser,
    OptunaSampler,
    Scan,
)
from quarkring.aperture.optimisation.problem import Problem
from quarkring.aperture.optimisation.spec import OptimiseSpec
from quarkring.aperture.optimisation.workers import Workers
from quarkring.errors import UserError
from quarkring.progress import progress

FINALISTS = {1: 5, 2: 8}  # by the number of objectives
SCAN_BATCH = 256
MOST_RIVALS = 200  # that a new point is compared with


@dataclass(frozen=True)
class Point:
    """Values of the knobs. The fields from `settings` on are what `Problem.judge` returned."""

    generation: int  # 0 is the start
    values: list[float]  # of the knobs
    settings: list[float] | None
    scores: list[float]
    turns: int
    reach: list[float] | None
    fault: str


def chosen_method(spec: OptimiseSpec) -> str:
    automatic = "cmaes" if len(spec.objective) == 1 else "tpe"
    return automatic if spec.method == "auto" else spec.method


def search(problem: Problem, workers: Workers, spec: OptimiseSpec, seed: int) -> list[Point]:
    """The start, and then every point that was tried."""
    knobs, method = problem.refit.knobs, chosen_method(spec)
    low, high = np.transpose([knob.bounds for knob in knobs])
    start = [knob.start for knob in knobs]
    inside = np.clip((start - low) / (high - low), 0, 1)
    # Hansen's size of a generation, made even so that two cores finish together.
    population = spec.population or max(8, 2 * math.ceil(2 + 1.5 * math.log(len(knobs))))
    optimiser: Optimiser
    total = spec.evaluations
    if method == "scan":
        optimiser = scan = Scan(len(knobs), spec.evaluations)
        total, population = scan.size + 1, SCAN_BATCH
    elif method == "cmaes":
        optimiser = CovarianceAdaptation(inside, population, seed)
    else:
        optimiser = OptunaSampler(method, inside, len(spec.objective), population, seed)

    points = [Point(0, start, **workers.map("judge", [(start, None, [], 1)])[0])]
    _check_start(points[0], spec)
    leaders = list(points)
    with progress(what="Optimising", unit="points", total=total) as bar:
        while len(points) < total:
            proposed = low + (high - low) * optimiser.ask(min(population, total - len(points)))
            batch = np.clip(proposed, low, high).tolist()
            # A heat map compares all its points after the same turns.
            rivals = [] if method == "scan" else [point.scores for point in leaders]
            calls = [(values, leaders[0].reach, rivals, population) for values in batch]
            generation = points[-1].generation + 1
            answers = zip(batch, workers.map("judge", calls), strict=True)
            new = [Point(generation, values, **answer) for values, answer in answers]
            optimiser.tell(np.array([point.scores for point in new]))
            points += new
            leaders += [point for point in new if point.turns == problem.turns]
            leaders = [leaders[k] for k in np.argsort(_ranks(leaders), kind="stable")[:MOST_RIVALS]]
            bar.update(len(points) - bar.n)
    return points


def _check_start(start: Point, spec: OptimiseSpec) -> None:
    """Only off momentum may the start have no aperture; anything else is a fault of the input."""
    for objective, value in zip(spec.objective, start.scores, strict=True):
        if start.fault and not value and objective != "off_momentum_area":
            raise UserError(start.fault)


def _ranks(points: list[Point]) -> np.ndarray:
    scores = np.array([point.scores for point in points])
    return np.array([times_beaten(own, scores) for own in scores])


def finalists(points: list[Point], turns: int) -> list[int]:
    """The numbers of the best points. Those of a Pareto front are spread along it."""
    distinct = {tuple(point.values): k for k, point in reversed(list(enumerate(points)))}
    tried = [
        k for k in distinct.values() if k and points[k].turns == turns and any(points[k].scores)
    ]
    tried.sort(key=lambda k: (points[k].scores, -k), reverse=True)
    wanted, chosen = FINALISTS[len(points[0].scores)], list[int]()
    while tried and len(chosen) < wanted:
        last = np.array([points[k].scores[-1] for k in tried])
        leads = np.append(True, last[1:] > np.maximum.accumulate(last)[:-1])
        front = [k for k, leading in zip(tried, leads, strict=True) if leading]
        spread = np.linspace(0, len(front) - 1, min(len(front), wanted - len(chosen)))
        chosen += [front[round(place)] for place in spread]
        tried = [k for k, leading in zip(tried, leads, strict=True) if not leading]
    return chosen
