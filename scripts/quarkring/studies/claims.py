"""Verdicts on the papers' claims, from the measured points. resources/claims.yaml states them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
from scipy.special import stdtrit

from quarkring.studies.labels import value_label
from quarkring.studies.points import Measurement, Point, estimate

HOLDS, FAILS, UNCLEAR = "holds", "does not hold", "cannot tell at this size"
ONE_SIDED = 0.97725  # two standard deviations, where the error is well known
COLUMNS = [
    *("claim", "verdict", "study", "check", "control", "score", "against"),
    *("difference", "difference_err", "needed", "outcome"),
]
Check = Mapping[str, Any]


def outcome(found: Measurement, low: float, high: float) -> str:
    """Whether the truth lies between `low` and `high`."""
    reach = stdtrit(min(found.freedom, 1e9), ONE_SIDED) * found.error
    if low < found.value - reach and found.value + reach < high:
        return HOLDS
    return FAILS if found.value + reach < low or found.value - reach > high else UNCLEAR


def verdict(outcomes: Sequence[str]) -> str:
    return FAILS if FAILS in outcomes else UNCLEAR if UNCLEAR in outcomes else HOLDS


def check_claims(
    claims: Sequence[Mapping[str, Any]], studies: Mapping[str, list[Point]]
) -> pd.DataFrame:
    """A row for each comparison, and one that cannot tell for a check that has too few."""
    rows = []
    for claim in claims:
        own = []
        for check in claim["checks"]:
            found = pairs(check, studies.get(check["study"], []))
            made = [_compare(check, *pair) for pair in found]
            if len(made) < check.get("at_least", 1):
                made += [{"check": "not measured", "outcome": UNCLEAR}]
            kind = {"study": check["study"], "control": check.get("control", False)}
            own += [kind | row for row in made]
        outcomes = [row["outcome"] for row in own if not row["control"]]
        rows += [{"claim": claim["claim"], "verdict": verdict(outcomes)} | row for row in own]
    return pd.DataFrame(rows, columns=COLUMNS)


def _compare(check: Check, point: Point, other: Point) -> dict[str, Any]:
    found = estimate([(1, point), (-check.get("times", 1), other)])
    low, high = check.get("above", -float("inf")), check.get("below", float("inf"))
    decided = outcome(found, low, high)
    too_small = "fails_from" in check and point.x < check["fails_from"]
    bounds = [f"{word} {100 * check[word]:g}" for word in ("above", "below") if word in check]
    names = {"line": point.line, "x": point.x, "by": point.by, "other": other.line}
    names |= {"other_x": other.x, "other_by": other.by}
    return {
        "check": check["says"].format(**{k: value_label("", v) for k, v in names.items()}),
        "score": point.scores.mean(),
        "against": other.scores.mean(),
        "difference": found.value,
        "difference_err": found.error,
        "needed": " and ".join(bounds).replace("-", "−"),
        "outcome": UNCLEAR if too_small and decided == FAILS else decided,
    }


def pairs(check: Check, points: Sequence[Point]) -> list[tuple[Point, Point]]:
    """Each point that `of` describes, with the one that `less` makes of it."""
    wanted = {"rows": "test"} | check["of"]
    found = [
        (point, other)
        for point in points
        if all(_matches(getattr(point, key), value) for key, value in wanted.items())
        for other in _partner(point, check["less"], points)
    ]
    for key in (key for key, value in wanted.items() if value == "largest"):
        largest: dict[str, Any] = {}
        for point, _ in found:
            value = getattr(point, key)
            largest[point.line] = max(value, largest.get(point.line, value))
        found = [pair for pair in found if getattr(pair[0], key) == largest[pair[0].line]]
    return found


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float)


def _matches(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict):
        return _is_number(value) and value > wanted["over"]
    return _is_number(value) if wanted == "largest" else value == wanted


def _partner(point: Point, changes: Check, points: Sequence[Point]) -> Iterator[Point]:
    place = {key: getattr(point, key) for key in ("line", "x", "by", "rows")} | dict(changes)
    moving = [key for key, value in changes.items() if value in ("smallest", "half")]
    still = [p for p in points if all(getattr(p, k) == place[k] for k in place if k not in moving)]
    for key in moving:
        still = [p for p in still if _is_number(getattr(p, key))]
        still.sort(key=lambda p: getattr(p, key))
        if place[key] == "half":  # the largest that is at most half
            still = [p for p in still[::-1] if 2 * getattr(p, key) <= getattr(point, key)]
    yield from (other for other in still[:1] if other is not point)
