"""From rows of charge × variable × rank to the tracks that exist, each a standardised vector."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from quarkring.errors import UserError
from quarkring.fast.threads import slices
from quarkring.learn.archive import Arrays
from quarkring.learn.track_names import RANKS, track_variables
from quarkring.tagging.track_tagger.context import CONTEXT, LARGEST, MOMENTUM, OWN, describe

CLIP = 5.0  # standard deviations
ODDS_LIMIT = 1e-3  # an ID this near 0 or 1 is taken as certain
_ROLES = {
    "useCMSFrame(p)": "p",
    "useCMSFrame(cosTheta)": "cos_theta",
    "useCMSFrame(phi)": "phi",
    "kaonID": "kaon",
    "protonID": "proton",
    "dz": "dz",
    "dzdiff": "dz",
    "dr": "dr",
}
_NOT_PIONS = ("kaonID", "electronID", "muonID", "protonID")
# In cm: where asinh turns from linear to logarithmic.
_LENGTHS = {"dz": 0.02, "dzdiff": 0.02, "dr": 0.002, "dxdiff": 0.002, "dydiff": 0.002}
# These are also kept as they are: the transforms flatten the ranges that matter most in them.
UNTRANSFORMED = {"useCMSFrame(p)": "untransformed p", "kaonID": "untransformed kaonID"}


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
        columns, _ = _quantities(variables, features)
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

    def __call__(self, features: np.ndarray) -> Tracks:
        columns, starts = _quantities(self.variables, features)
        values = np.array([columns[name] for name in self.quantities], np.float32)
        with np.errstate(over="ignore"):
            values -= self.mean[:, None]
            values /= self.spread[:, None]
        np.clip(values, -CLIP, CLIP, out=values)
        values[np.isnan(values)] = 0
        return Tracks(np.ascontiguousarray(values.T), starts)

    def in_slots(
        self, features: np.ndarray, project: Callable[[np.ndarray], np.ndarray] = np.asarray
    ) -> np.ndarray:
        """Rows of ten slots, each a charge and its track's projected quantities, or zeros."""
        width = 1 + project(np.zeros((1, len(self.quantities)), np.float32)).shape[1]
        table = np.zeros((len(features), 2, RANKS, width), np.float32)
        for part in slices(len(features), 4096):
            tracks = self(features[part])
            filled = np.arange(RANKS) < np.diff(tracks.starts).reshape(-1, 2, 1)
            table[part, ..., 0] = filled * np.array([[1], [-1]])
            table[part, ..., 1:][filled] = project(tracks.values)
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


def _quantities(
    variables: Sequence[str], features: np.ndarray
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """All that can be said of each track with these variables, and where each list starts."""
    lists = np.asarray(features, np.float32).reshape(-1, len(variables), RANKS)
    slots = lists.transpose(1, 0, 2).reshape(len(variables), -1)
    present = ~np.isnan(slots).all(axis=0)
    starts = np.concatenate([[0], np.cumsum(present)[RANKS - 1 :: RANKS]])
    raw = dict(zip(variables, slots.compress(present, axis=1), strict=True))

    given = {_ROLES[name]: values for name, values in raw.items() if name in _ROLES}
    if leptons := [np.clip(raw[name], 0, 1) for name in ("electronID", "muonID") if name in raw]:
        given["lepton"] = np.nansum(leptons, axis=0)
    if "dxdiff" in raw and "dydiff" in raw:
        given["dr"] = np.hypot(*np.clip([raw["dxdiff"], raw["dydiff"]], -LARGEST, LARGEST))
    for name in {"nPXDHits", "nPXDHits/2"} & raw.keys():
        given["no_pixels"] = (raw[name] == 0).astype(np.float32)

    columns = {name: _transformed(name, values) for name, values in raw.items()}
    if given.keys() >= set(MOMENTUM):  # only differences of azimuth matter, and context has them
        del columns["useCMSFrame(phi)"]
    if "pionID" not in raw and raw.keys() >= set(_NOT_PIONS):
        columns["pionID"] = _log_odds(1 - sum(np.clip(raw[name], 0, 1) for name in _NOT_PIONS))
    columns |= {copy: raw[name] for name, copy in UNTRANSFORMED.items() if name in raw}
    columns |= {f"{name} is missing": np.isnan(values) for name, values in raw.items()}
    negative = np.flatnonzero(present) // RANKS % 2
    columns["charge"] = given["charge"] = (1 - 2 * negative).astype(np.float32)
    described = describe(given, starts)
    needs = OWN | CONTEXT
    return columns | {n: described[n] for n in needs if given.keys() >= set(needs[n])}, starts


def _transformed(variable: str, values: np.ndarray) -> np.ndarray:
    if variable.endswith("ID") or variable.startswith("pidPairProbability"):
        return _log_odds(values)
    if variable in _LENGTHS:
        return np.arcsinh(np.clip(values, -LARGEST, LARGEST) / _LENGTHS[variable])
    if variable == "chiProb":
        return np.log(np.abs(values) + 1e-4)
    return np.sqrt(np.abs(values)) if variable == "useCMSFrame(p)" else values


def _log_odds(probability: np.ndarray | int) -> np.ndarray:
    probability = np.clip(probability, np.float32(0), np.float32(1))
    return np.log((probability + ODDS_LIMIT) / (1 - probability + ODDS_LIMIT))
