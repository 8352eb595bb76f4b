"""Comparing pairs of measured points with a bound, and the verdict that follows for a claim."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from scipy.special import stdtrit

from quarkring.studies.labels import value_label
from quarkring.studies.points import Measurement, Point, estimate

HOLDS, FAILS, UNCLEAR = "holds", "does not hold", "cannot tell at this size"
ONE_SIDED = 0.97725  # two standard deviations, where the error is well known

Pair = tuple[Point, Point]
Partner = Callable[[Point, Sequence[Point]], Point | None]


def _like(point: Point, points: Sequence[Point], *free: str) -> list[Point]:
    """The points that differ from `point` in the `free` fields at most."""
    fixed = [key for key in ("line", "x", "by", "rows") if key not in free]
    return [p for p in points if all(getattr(p, key) == getattr(point, key) for key in fixed)]


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float)


def at(key: str, value: Any) -> Partner:
    """The same point with another value of one field."""
    return lambda point, points: next(
        (other for other in _like(point, points, key) if getattr(other, key) == value), None
    )


def at_smallest(key: str) -> Partner:
    def partner(point: Point, points: Sequence[Point]) -> Point | None:
        others = [other for other in _like(point, points, key) if _is_number(getattr(other, key))]
        return min(others, key=lambda other: getattr(other, key), default=None)

    return partner


def at_half_x(point: Point, points: Sequence[Point]) -> Point | None:
    """The point with the largest x that is at most half of this one's."""
    others = [other for other in _like(point, points, "x") if _is_number(other.x)]
    lower = [other for other in others if _is_number(point.x) and 2 * other.x <= point.x]
    return max(lower, key=lambda other: other.x, default=None)


def pairs(
    points: Sequence[Point], partner: Partner, line: str | None = None, rows: str = "test"
) -> list[Pair]:
    """Each point of a line, or of every line, that has a partner other than itself."""
    chosen = [point for point in points if point.rows == rows and line in (None, point.line)]
    found = [(point, partner(point, points)) for point in chosen]
    return [(point, other) for point, other in found if other is not None and other is not point]


def largest(found: Iterable[Pair], *keys: str) -> list[Pair]:
    """On each line, the pair whose first point has the largest value of each of these fields."""
    found = [pair for pair in found if all(_is_number(getattr(pair[0], key)) for key in keys)]
    for key in keys:
        found = [
            (point, other)
            for point, other in found
            if getattr(point, key) == max(getattr(p, key) for p, _ in found if p.line == point.line)
        ]
    return found


def outcome(found: Measurement, low: float, high: float) -> str:
    """Whether the truth lies between `low` and `high`."""
    reach = stdtrit(min(found.freedom, 1e9), ONE_SIDED) * found.error
    if low < found.value - reach and found.value + reach < high:
        return HOLDS
    return FAILS if found.value + reach < low or found.value - reach > high else UNCLEAR


def verdict(outcomes: Sequence[str]) -> str:
    return FAILS if FAILS in outcomes else UNCLEAR if UNCLEAR in outcomes else HOLDS


@dataclass(frozen=True)
class Check:
    """For each pair, the first score minus `times` the second must lie between the bounds."""

    study: str
    description: str  # which may name line, x, by, other, other_x and other_by in braces
    pairs: list[Pair]
    above: float | None = None
    below: float | None = None
    times: float = 1
    at_least: int = 1  # pairs; with fewer, the check is undecided
    fails_from: float | None = None  # at a smaller x the claim cannot be refuted
    control: bool = False  # a control does not count in the verdict

    def rows(self) -> list[dict[str, Any]]:
        rows = [self._compare(*pair) for pair in self.pairs]
        if len(rows) < self.at_least:
            rows.append({"check": "not measured", "outcome": UNCLEAR})
        return [{"study": self.study, "control": self.control} | row for row in rows]

    def _compare(self, point: Point, other: Point) -> dict[str, Any]:
        found = estimate([(1, point), (-self.times, other)])
        low = -float("inf") if self.above is None else self.above
        decided = outcome(found, low, float("inf") if self.below is None else self.below)
        too_small = self.fails_from is not None and point.x < self.fails_from
        bounds = {"above": self.above, "below": self.below}
        needed = [f"{word} {100 * bound:g}" for word, bound in bounds.items() if bound is not None]
        names = {"line": point.line, "x": point.x, "by": point.by, "other": other.line}
        names |= {"other_x": other.x, "other_by": other.by}
        return {
            "check": self.description.format(**{k: value_label("", v) for k, v in names.items()}),
            "score": point.scores.mean(),
            "against": other.scores.mean(),
            "difference": found.value,
            "difference_err": found.error,
            "needed": " and ".join(needed).replace("-", "−"),
            "outcome": UNCLEAR if too_small and decided == FAILS else decided,
        }
