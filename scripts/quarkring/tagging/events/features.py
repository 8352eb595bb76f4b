"""Which columns of a file are features, and how they become a matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from quarkring.errors import UserError
from quarkring.learn.padding import clean_tracks, refuse_masks
from quarkring.learn.track_names import RANKS, track_features, track_variables
from quarkring.tagging.events.files import EventBatch, EventFile, quoted
from quarkring.tagging.events.layouts import (
    FLAVOR_CLASS,
    LAYOUTS,
    MIXED_RANKS,
    Layout,
    name_key,
    variable_key,
)
from quarkring.tagging.events.patterns import expand_patterns


@dataclass(frozen=True)
class Features:
    layout: Layout | None
    """None for a table whose features the user named."""
    names: tuple[str, ...]
    columns: tuple[str, ...]
    """What is read. It differs from `names` where tracks are regrouped by charge."""
    mask_value: float | None = None
    """A number that the files hold in place of NaN."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    """The columns that a pattern matches and that are no features, each with the reason."""

    @cached_property
    def variables(self) -> tuple[str, ...] | None:
        """Those of a track, or None for a plain table."""
        return track_variables(self.names)

    def require_of_source(self, file: EventFile, first: str) -> None:
        """Check one of the files of a dataset, given that the `first` decided the features."""
        if self.layout is None:
            self.require(file, "correct tagging.features")
        elif (layout := layout_of(file)) is not self.layout:
            raise UserError(
                f"{first} has the {self.layout.name} layout and {file.path} has "
                f"{f'the {layout.name} layout' if layout else 'neither Belle II layout'}. "
                "Give files of one layout."
            )
        else:
            self.require(
                file,
                "write the file with it, name its variable in tagging.drop, or correct "
                "tagging.variables",
            )

    def require(self, file: EventFile, remedy: str) -> None:
        file.require(self.columns, remedy)
        sources: dict[str, str] = {}
        for column in self.columns:
            source = file.spelling(column)
            if source in sources:
                raise UserError(
                    f'The features "{sources[source]}" and "{column}" are the same column of '
                    f"{file.path}. Name each feature once."
                )
            sources[source] = column

    def matrix(
        self,
        batch: EventBatch,
        rows: np.ndarray | None = None,
        checked: np.ndarray | None = None,
        remedy: str = "Replace it, with NaN if it is unknown",
    ) -> np.ndarray:
        """float32 features of the `rows` of a batch. The `checked` rows must have possible values.

        Both are masks, and all rows by default.
        """
        values = np.empty((len(self.columns), len(batch)), np.float32)
        with np.errstate(over="ignore"):
            for index, column in enumerate(self.columns):
                values[index] = batch.numbers(column)
        self._unmask(values)
        infinite = np.isinf(values).any(axis=0)
        if checked is not None:
            infinite &= checked
        if infinite.any():
            row = infinite.argmax()
            column = self.columns[np.isinf(values[:, row]).argmax()]
            raise UserError(
                f'{batch.place(row)}: "{column}" is infinite, or beyond 3.4e38. '
                f"{remedy.format(column=column)}."
            )
        if self.variables:
            columns = self.columns[-len(self.names) :]
            refuse_masks(self._tracks(values), self.variables, columns, batch.place, checked)
        if rows is not None and not rows.all():
            values = values.compress(rows, axis=1)
        if self.variables:  # before regrouping, whose NaN would make a prepared event look raw
            clean_tracks(self._tracks(values), self.variables)
        if self._is_mixed:
            values = regroup(
                values.reshape(len(values) // MIXED_RANKS, MIXED_RANKS, values.shape[1])
            )
        return np.ascontiguousarray(values.T)

    @property
    def _is_mixed(self) -> bool:
        """Whether the columns are one list of both charges, whose first variable is the charge."""
        return self.columns != self.names

    def _tracks(self, values: np.ndarray) -> np.ndarray:
        """A view of [column, event] as [list, variable, rank, event], without the charges."""
        lists, ranks = (1, MIXED_RANKS) if self._is_mixed else (2, RANKS)
        shape = lists, len(self.names) // (2 * RANKS), ranks, values.shape[1]
        return values[-len(self.names) :].reshape(shape)

    def _unmask(self, values: np.ndarray) -> None:
        # Among tracks, 0 is also a number of hits, and `clean_tracks` tells the two apart.
        if self.mask_value is None or (self.variables and self.mask_value == 0):
            return
        if self._is_mixed and abs(self.mask_value) == 1:
            values = values[MIXED_RANKS:]  # the charges stay
        with np.errstate(over="ignore"):
            np.putmask(values, values == np.float32(self.mask_value), np.nan)


def regroup(tracks: np.ndarray) -> np.ndarray:
    """From [charge and variables, rank, event] to [sign × variable × rank, event]."""
    charge, variables = tracks[0], tracks[1:]
    signs = []
    for present in (charge > 0, charge < 0):
        source = np.argsort(~present, axis=0, kind="stable")[:RANKS]
        chosen = np.take_along_axis(variables, source[np.newaxis], axis=1)
        signs.append(np.where(np.take_along_axis(present, source, axis=0), chosen, np.nan))
    return np.stack(signs).reshape(2 * len(variables) * RANKS, charge.shape[1])


def layout_of(file: EventFile) -> Layout | None:
    """The layout of which the file has most columns, if it has any."""
    counts = {layout: sum(map(file.has, layout.columns(layout.variables))) for layout in LAYOUTS}
    best = max(LAYOUTS, key=counts.__getitem__)
    return best if counts[best] else None


def choose_features(
    file: EventFile,
    features: Sequence[str] | None,
    drop: Sequence[str],
    mask_value: float | None,
    reserved: Sequence[str],
    variables: Sequence[str],
) -> Features:
    """The named columns, or else its layout's track variables and `variables`, without `drop`.

    Patterns leave out the `reserved` columns, which have another use.
    """
    if features is not None:
        if variables:
            raise UserError("tagging.variables is for a Belle II layout; set features to null.")
        named, left_out = expand_patterns(file, features, reserved)
        names = _without(named, drop)
        return Features(None, names, names, mask_value, left_out)
    layout = layout_of(file)
    if layout is None:
        file.explain_missing(LAYOUTS[0].feature_names[0])
        raise UserError(
            f"{file.path} is in neither Belle II layout: it has no column like "
            f'"{LAYOUTS[0].feature_names[0]}", but {quoted(file.columns)}. '
            "For any other table, name its columns in tagging.features, or set that to all."
        )
    variables = _without(layout.with_variables(variables), drop)
    return Features(layout, track_features(variables), layout.columns(variables), mask_value)


def model_features(file: EventFile, names: Sequence[str], mask_value: float | None) -> Features:
    """How to get the features of a trained model from a file."""
    variables = track_variables(names)
    if variables and layout_of(file) is FLAVOR_CLASS:
        return Features(FLAVOR_CLASS, tuple(names), FLAVOR_CLASS.columns(variables), mask_value)
    return Features(None, tuple(names), tuple(names), mask_value)


def _without(names: Sequence[str], drop: Sequence[str]) -> tuple[str, ...]:
    dropped = set()
    for unwanted in drop:
        key = variable_key(name_key(unwanted))
        found = [name for name in names if variable_key(name_key(name)) == key]
        if not found:
            raise UserError(
                f'tagging.drop names "{unwanted}", which is not among the variables: '
                f"{quoted(names, most=30)}."
            )
        dropped.update([unwanted] if unwanted in found else found)
    kept = tuple(name for name in names if name not in dropped)
    if not kept:
        raise UserError(
            "No feature is left. Name more in tagging.features or fewer in tagging.drop."
        )
    return kept
