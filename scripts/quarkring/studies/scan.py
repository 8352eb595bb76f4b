"""Measuring the points of a scan from its models' votes."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from quarkring.aperture.study.measures import accuracy_and_shifts
from quarkring.learn.dataset import Dataset, Split
from quarkring.learn.votes import has_failed, is_odd, partial_votes
from quarkring.studies.labels import SCORES
from quarkring.studies.points import Point, estimate
from quarkring.tagging.efficiency import tagging_efficiency
from quarkring.tagging.predictions import calibrate_best, truth

Settings = Mapping[str, Any]


class _Run(NamedTuple):
    score: float  # NaN if the model has failed
    places: np.ndarray  # of its rows among all the study's events or particles
    shifts: np.ndarray
    others: dict[str, float]


def measure_scan(scan: Settings) -> tuple[pd.DataFrame, list[Point]]:
    """A row and a point for each planned point, on test rows and perhaps on training rows.

    A point at which a run has failed has a row without a score, and is in no claim.
    """
    splits: list[Split] = ["test", "train"] if scan["on_training"] else ["test"]
    sharing = defaultdict(list)  # points that stop at different places in the same ensemble
    for planned in scan["points"]:
        sharing[repr([planned["line"], planned["by"], planned["runs"]])].append(planned)
    measure_runs = _tagger if scan["study"] == "tagging" else _classifier
    rows, points = [], []
    for group in sharing.values():
        for split in splits:
            by_run = [list(measure_runs(scan, group, run, split)) for run in group[0]["runs"]]
            for planned, runs in zip(group, zip(*by_run, strict=True), strict=True):
                points.append(_point(planned, split, runs))
                rows.append(_row(scan, planned, points[-1], runs))
    table = pd.DataFrame(rows)
    table[scan["x"]] = pd.Series([point.x for point in points], dtype=object)
    return table, [point for point in points if np.isfinite(point.scores).all()]


def _point(planned: Settings, split: Split, runs: Sequence[_Run]) -> Point:
    shifts = np.zeros(1 + max(run.places.max() for run in runs), np.float32)
    for run in runs:
        shifts[run.places] += run.shifts / len(runs)
    place = planned["line"], planned["x"], planned["by"], split
    return Point(*place, np.array([run.score for run in runs]), shifts, len(runs[0].places))


def _row(scan: Settings, planned: Settings, point: Point, runs: Sequence[_Run]) -> dict[str, Any]:
    score, (value, error, _) = SCORES[scan["study"]][0], estimate([(1, point)])
    row = {"model": planned["model"], "line": point.line}
    row |= {scan["by"]: point.by} if scan["by"] else {}
    row |= {scan["x"]: point.x, "rows": point.rows, "n_train": planned["n_train"]}
    row |= {"n_scored": point.count, "runs": len(runs), score: value, f"{score}_err": error}
    row["scatter"] = point.scores.std(ddof=1) if len(runs) > 1 else np.nan
    row |= {"failed": bool(np.isnan(value))} | ({f"{score}_err": np.nan} if np.isnan(value) else {})
    return row | {key: np.mean([run.others[key] for run in runs]) for key in runs[0].others}


def _costs(planned: Settings, run: Settings) -> dict[str, float]:
    """Unknown for a part of a larger ensemble."""
    jobs = [json.loads(Path(path).read_bytes()) for path in run["seconds"]]
    known = 1 if planned["timed"] else np.nan
    return {
        "training_seconds": known * sum(job.get("train", 0) for job in jobs),
        "seconds_per_event": known * sum(job.get("vote", 0) for job in jobs),
    }


def _tagger(
    scan: Settings, group: Sequence[Settings], run: Settings, split: Split
) -> Iterator[_Run]:
    dataset, stops = Dataset(run["dataset"]), [planned["stop"] for planned in group]
    validations, votes = (partial_votes(run["votes"], s, stops) for s in ("validation", split))
    odd = is_odd(run["votes"])
    for planned, validation, by_generation in zip(group, validations, votes, strict=True):
        generations, calibration = calibrate_best(dataset, validation, odd, planned["choose"])
        vote = by_generation[generations - 1, : planned["n_train"] if split == "train" else None]
        count = len(vote)
        places = np.arange(count) + (dataset.sizes["test"] if split == "train" else 0)
        known = truth(dataset, split, count)
        raw, result = (
            tagging_efficiency(qr=qr, bins=scan["bins"], **known)
            for qr in (vote, calibration(vote))
        )
        others = {"raw_eff": raw.value} | _costs(planned, run)
        yield _Run(
            np.nan if has_failed(vote) else result.value, places, result.event_shifts(), others
        )


def _classifier(
    scan: Settings, group: Sequence[Settings], run: Settings, split: Split
) -> Iterator[_Run]:
    for planned, table in zip(group, particle_votes(group, run, split), strict=True):
        accuracy, shifts = accuracy_and_shifts(table["label"], table["vote"])
        accuracy = np.nan if has_failed(table["vote"]) else accuracy
        yield _Run(accuracy, table["particle"].to_numpy(), shifts, _costs(planned, run))


def particle_votes(
    group: Sequence[Settings], run: Settings, split: Split
) -> Iterator[pd.DataFrame]:
    """`particle, label, vote` of the particles that score each point of a group."""
    dataset = Dataset(run["dataset"])
    particles = pd.read_parquet(dataset.identifiers)["particle"].to_numpy()
    table = pd.DataFrame({"label": dataset.column("label", split)})
    table["particle"] = particles[: len(table)] if split == "test" else particles[-len(table) :]
    votes = partial_votes(run["votes"], split, [planned["stop"] for planned in group])
    for planned, vote in zip(group, votes, strict=True):
        yield table.assign(vote=vote[-1])[: planned["n_test" if split == "test" else "n_train"]]


def maps(scan: Settings, particles: pd.DataFrame) -> pd.DataFrame:
    """Where each point's test particles started, their fate, and the first run's prediction."""
    tables = []
    for planned in scan["points"]:
        (table,) = particle_votes([planned], planned["runs"][0], "test")
        place = {"model": planned["model"], "line": planned["line"], scan["x"]: planned["x"]}
        place |= {scan["by"]: planned["by"]} if scan["by"] else {}
        started = particles.loc[table["particle"], ["x", "y", "stable"]].reset_index(
            names="particle"
        )
        started["predicted"] = table["vote"] > 0
        tables.append(pd.DataFrame([place] * len(table)).join(started))
    return pd.concat(tables, ignore_index=True)
