"""From rows of charge × variable × rank to the tracks that exist, each a standardised vector."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from quarkring.errors import UserError
from quarkring.fast.threads import slices
from quarkring.learn.archive import Arrays
from quarkring.learn.track_names import RANKS, track_variables
from quarkring.tagging.track_tagger.context import CONTEXT
from quarkring.tagging.track_tagger.quantities import quantities

CLIP = 5.0  # standard deviations
PIECE = 512  # events, whose pairs of tracks fit in the processor's cache


@dataclass(frozen=True)
class Tracks:
    """Event e has the positive tracks values[starts[2e] : starts[2e + 1]], then the negative."""

    values: np.ndarray
    starts: np.ndarray

    def zero_where_empty(self, log_odds: np.ndarray) -> np.ndarray:
        """An event without tracks is its own conjugate, so rounding must not give it a flavour."""
        return np.where(np.diff(self.starts[::2]) > 0, log_odds, 0)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        counts = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
        return cls(np.concatenate([part.values for part in parts]), np.cumsum(counts))


@dataclass(frozen=True)
class TrackEncoding:
    """clip((quantity − mean) / spread) for each of `quantities`, and 0 where one is missing."""

    variables: tuple[str, ...]
    quantities: tuple[str, ...]
    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(
        cls, names: Sequence[str], features: np.ndarray, context: bool = True, charge: bool = False
    ) -> Self:
        """`charge` makes a track's charge one of its quantities, which breaks the symmetry."""
        variables = _variables(names)
        parts = [quantities(np, variables, features[part]) for part in slices(len(features), PIECE)]
        tracks = np.concatenate([values.T[charge[0].T != 0] for _, values, charge in parts])
        columns = dict(zip(parts[0][0], tracks.T, strict=True))
        unwanted = [*(() if context else CONTEXT), *(() if charge else ["charge"])]
        columns = {name: column for name, column in columns.items() if name not in unwanted}
        scales, patterns = {}, set()
        for name, column in columns.items():
            known = column[~np.isnan(column)].astype(float)
            # Constants say nothing, and variables that are missing together need one flag.
            if not len(known) or np.ptp(known) == 0 or known.tobytes() in patterns:
                continue
            patterns.add(known.tobytes())
            trimmed = np.clip(known, *np.quantile(known, [1e-4, 1 - 1e-4], method="nearest"))
            scales[name] = trimmed.mean(), trimmed.std() or known.std()
        if not scales:
            raise UserError(
                f"The tracks of the first {len(features):,} training events are all absent or "
                "all alike. Check the files, tagging.cut and tagging.drop."
            )
        return cls(variables, tuple(scales), *np.array(list(scales.values()), np.float32).T)

    def by_slot(self, xp: Any, features: Any) -> tuple[Any, Any]:
        """The quantities [event, slot, quantity], and each slot's charge [event, slot, 1].

        An empty slot has the charge 0, and its quantities mean nothing. `xp` is the array library.
        """
        names, values, charge = quantities(xp, self.variables, features, self.quantities)
        chosen = xp.asarray(np.array([names.index(name) for name in self.quantities]))
        mean, spread = (xp.asarray(each[:, None, None]) for each in (self.mean, self.spread))
        with np.errstate(over="ignore"):
            values = (xp.take(values, chosen, axis=0) - mean) / spread
        values = xp.clip(xp.where(xp.isnan(values), 0.0, values), -CLIP, CLIP)
        return xp.permute_dims(values, (2, 1, 0)), xp.permute_dims(charge, (2, 1, 0))

    def __call__(self, features: np.ndarray) -> Tracks:
        parts = []
        for part in slices(max(len(features), 1), PIECE):
            values, charge = self.by_slot(np, np.asarray(features[part], np.float32))
            present = charge[..., 0] != 0
            counts = present.reshape(-1, RANKS).sum(axis=1)
            parts.append(Tracks(values[present], np.append(0, np.cumsum(counts))))
        return Tracks.join(parts)

    def in_slots(
        self, features: np.ndarray, project: Callable[[np.ndarray], np.ndarray] = np.asarray
    ) -> np.ndarray:
        """Rows of ten slots, each a charge and its track's projected quantities, or zeros."""
        width = 1 + project(np.zeros((1, len(self.quantities)), np.float32)).shape[1]
        table = np.zeros((len(features), 2 * RANKS, width), np.float32)
        for part in slices(len(features), PIECE):
            values, table[part, :, :1] = self.by_slot(np, features[part])
            present = table[part, :, 0] != 0
            table[part, :, 1:][present] = project(values[present])
        return table.reshape(len(features), 2 * RANKS * width)

    def state(self) -> dict[str, np.ndarray]:
        return {
            "encoding/quantities": np.array(self.quantities),
            "encoding/mean": self.mean,
            "encoding/spread": self.spread,
        }

    @classmethod
    def from_state(cls, names: Sequence[str], state: Arrays) -> Self:
        quantities = tuple(state["encoding/quantities"].tolist())
        return cls(_variables(names), quantities, state["encoding/mean"], state["encoding/spread"])


def _variables(names: Sequence[str]) -> tuple[str, ...]:
    if (variables := track_variables(names)) is None:
        raise UserError(
            "This model needs the tracks of a Belle II layout, in the order that read_events "
            f'gives them; it was given {len(names)} other columns, starting with "{names[0]}".'
        )
    return variables
