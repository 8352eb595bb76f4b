"""Scans: a few lines of config that stand for many specs. docs/how-to/scans.md has the keys."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from quarkring.learn.spec import Spec
from quarkring.schema import ConfigSection, Count, Listed, Texts, Word, key_fault, one_of, validated
from quarkring.workflow.config.specs import SPECS, merged, spec_class

Values = Annotated[list[Any], Listed, Field(min_length=1, max_length=200)]
MOST_RUNS = 5000
MERGES = "A default scan has this name, and yours merges with it; rename yours to start afresh."
_LINE_KEYS = ("model", "label", "values")


@dataclass(frozen=True)
class Line:
    """A model as one scan draws it."""

    model: str
    label: str
    values: list[Any]
    changes: dict[str, Any]


class Variant(NamedTuple):
    """A line's model at one point."""

    x: Any
    by: Any
    spec: Spec


class Scan(ConfigSection):
    study: Annotated[Literal["tagging", "aperture"], Word] = "tagging"
    models: Annotated[list[str | dict[str, Any]], Listed, Field(min_length=1)]
    vary: dict[str, Values]
    by: dict[str, Values] = {}  # noqa: RUF012
    fixed: dict[str, Any] = {}  # noqa: RUF012
    repeats: Count = 1
    on_training: bool = False
    draw: Annotated[Literal["curve", "cost", "steps", "maps"], Word] = "curve"

    @property
    def x(self) -> str:
        return next(iter(self.vary))

    @property
    def by_key(self) -> str | None:
        return next(iter(self.by), None)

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
            raise key_fault("vary", "give one key and its values, as in {C: [0.1, 1, 10]}.")
        if len(self.by) > 1 or self.x in self.by:
            raise key_fault("by", "give one key, other than that of vary, and its values.")
        if self.draw == "maps" and self.study != "aperture":
            raise key_fault("draw", "maps show particles, so they need study: aperture.")
        if self.draw == "steps" and (self.by or self.on_training):
            raise key_fault(
                "draw", "draw: steps has a bar for each model, so it takes no by or on_training."
            )
        if any(isinstance(entry, dict) and "model" not in entry for entry in self.models):
            raise key_fault("models", "a variant names its model, as in {model: gaussian, C: 3}.")
        if not all(isinstance(line.values, list) and line.values for line in self.lines):
            raise key_fault("models", f"a model's own values must be a list of {self.x}.")
        labels = [line.label for line in self.lines]
        if len(set(labels)) < len(labels):
            raise key_fault("models", "a model that is drawn twice needs a label each time.")
        runs = sum(len(line.values) for line in self.lines) * self.repeats
        if runs * len(next(iter(self.by.values()), [None])) > MOST_RUNS:
            raise key_fault("", f"has over {MOST_RUNS:,} runs; split it into several scans.")
        return self

    def curves(self, line: Line, base: Spec, common: Mapping[str, Any]) -> list[list[Variant]]:
        """For each value of `by`, the line's model at each value of `vary`."""
        found: dict[str, dict[str, Variant]] = {}
        for curve in [{key: each} for key, values in self.by.items() for each in values] or [{}]:
            for value in line.values:
                changes = {**common, **self.fixed, **line.changes, **curve, self.x: value}
                spec = _changed(base, changes)
                x, by = (key and _value(key, spec, changes) for key in (self.x, self.by_key))
                found.setdefault(repr(by), {})[repr(x)] = Variant(x, by, spec)
        return [list(variants.values()) for variants in found.values()]


class StudiesConfig(ConfigSection):
    run: Annotated[Texts, Field(min_length=1)]
    n_test: Count | None
    n_validation: Count | None
    scans: dict[str, Scan]


class _Events(ConfigSection):
    events: Count | None


def _changed(spec: Spec, changes: Mapping[str, Any]) -> Spec:
    """The spec with some keys set, of which one like `kernel.depth` reaches inside."""

    def keeps_kind(key: str) -> bool:
        new_map = key == "kernel" and isinstance(changes[key], dict) and "map" in changes[key]
        return not (new_map or key in ("type", "kernel.map"))

    given = spec.model_dump()
    for key in sorted(changes, key=keeps_kind):  # another kind starts afresh, so it comes first
        nested = reduce(lambda inner, part: {part: inner}, key.split(".")[::-1], changes[key])
        given = merged(given, nested)
    if kind := spec_class(given):
        return kind.of_scan(given | {"type": str(given["type"]).strip().lower()}, changes)
    return validated(lambda unknown: one_of("type", SPECS, spec.type, unknown), given)


def _value(key: str, spec: Spec, changes: Mapping[str, Any]) -> Any:
    """A key's value as the checks left it, so that 1e3 and 1000 are one point."""
    if key == "events":
        return validated(_Events.model_validate, {key: merged(None, changes[key])}).events
    return reduce(lambda section, part: section[part], key.split("."), spec.model_dump())
