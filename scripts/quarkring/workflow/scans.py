"""Scans: a few lines of config that stand for a list of specs. docs/studies.md has the keys."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from quarkring.workflow.merging import merged
from quarkring.workflow.schema import Count, Listed, Section, Texts, Word, fault, validated
from quarkring.workflow.specs import EnsembleSpec, Spec, parse_spec

Values = Annotated[list[Any], Listed, Field(min_length=1, max_length=200)]
MOST_RUNS = 5000
_LINE_KEYS = ("model", "label", "values")


@dataclass(frozen=True)
class Line:
    """A model as one scan draws it."""

    model: str
    label: str
    values: list[Any]
    changes: dict[str, Any]


class Scan(Section):
    study: Annotated[Literal["tagging", "aperture"], Word] = "tagging"
    models: Annotated[list[str | dict[str, Any]], Listed, Field(min_length=1)]
    vary: dict[str, Values]
    by: dict[str, Values] = {}  # noqa: RUF012
    fixed: dict[str, Any] = {}  # noqa: RUF012
    repeats: Count = 1
    on_training: bool = False
    draw: Annotated[Literal["curve", "cost", "maps"], Word] = "curve"

    @property
    def x(self) -> str:
        return next(iter(self.vary))

    @property
    def lines(self) -> list[Line]:
        entries: list[dict[str, Any]] = [
            {"model": each} if isinstance(each, str) else each for each in self.models
        ]
        return [
            Line(
                str(entry.get("model")),
                str(entry.get("label", entry.get("model"))),
                entry.get("values", self.vary[self.x]),
                {key: value for key, value in entry.items() if key not in _LINE_KEYS},
            )
            for entry in entries
        ]

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        if len(self.vary) != 1:
            raise fault("vary", "give one key and its values, as in {C: [0.1, 1, 10]}.")
        if len(self.by) > 1 or self.x in self.by:
            raise fault("by", "give one key, other than that of vary, and its values.")
        if self.draw == "maps" and self.study != "aperture":
            raise fault("draw", "maps are of particles, so they need study: aperture.")
        if not all(isinstance(line.values, list) and line.values for line in self.lines):
            raise fault("models", f"a model's own values must be a list of {self.x}.")
        labels = [line.label for line in self.lines]
        if len(set(labels)) < len(labels):
            raise fault("models", "a model that is drawn twice needs a label each time.")
        runs = sum(len(line.values) for line in self.lines) * self.repeats
        if runs * len(next(iter(self.by.values()), [None])) > MOST_RUNS:
            raise fault("", f"has over {MOST_RUNS:,} runs; split it into several scans.")
        return self

    def specs(self, line: Line, base: Spec, common: Mapping[str, Any]) -> Iterator[list[Spec]]:
        """For each value of `by`, the line's spec at each value of `vary`."""
        for curve in [{key: each} for key, values in self.by.items() for each in values] or [{}]:
            changes = [common, self.fixed, line.changes, curve]
            yield [changed(base, *changes, {self.x: value}) for value in line.values]


class Studies(Section):
    run: Annotated[Texts, Field(min_length=1)]
    n_test: Count | None
    n_validation: Count | None
    scans: dict[str, Scan]


class _Events(Section):
    events: Count | None


def changed(spec: Spec, *changes: Mapping[str, Any]) -> Spec:
    """With some keys set, later ones last. `kernel.depth` reaches inside, and `events` sizes an
    ensemble: by more members or, if it has only one, by a larger one."""
    given = spec.model_dump()
    for key, value in (item for each in changes for item in each.items()):
        given = merged(
            given, reduce(lambda inner, part: {part: inner}, key.split(".")[::-1], value)
        )
    if given.get("type") != "ensemble" or "events" not in given:
        return parse_spec(given)
    total = validated(_Events.model_validate, {"events": given.pop("events")}).events
    ensemble = parse_spec(given)
    assert isinstance(ensemble, EnsembleSpec)
    if total is None:
        return ensemble
    each = total if ensemble.members == 1 else min(total, ensemble.events_per_member)
    return parse_spec(given | {"members": total // each, "events_per_member": each})


def value_at(spec: Spec, key: str) -> Any:
    """A key's value as the checks left it, so that 1e3 and 1000 are one point."""
    if key == "events" and isinstance(spec, EnsembleSpec):
        return spec.members * spec.events_per_member
    return reduce(lambda section, part: section[part], key.split("."), spec.model_dump())
