"""Missing values among tracks: NaN in basf2's raw files, and 0 in its prepared ones.

Every rule looks at one event alone, so its features never depend on other events.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from quarkring.errors import UserError
from quarkring.learn.track_names import RANKS, is_probability, track_variables

BLOCK_ROWS = 2000  # transposed at a time, within the processor's cache
ROUNDING = 1e-3
# An impossible value among these, or beyond them, is a mask even in one variable of a track.
USUAL_MASKS = (-9, -1, 9, 99, 999, 9999)
NEVER_MEASURED = (-999, -9999, -99999)  # even in a variable that has no limits, such as dz


def clean_tracks(tracks: np.ndarray, variables: Sequence[str]) -> None:
    """Turn the zeros that stand for missing values into NaN, in [list, variable, rank, event].

    A track is absent if it holds nothing but 0 and NaN. An event without any NaN may come from a
    prepared file, and there a group of a track's variables that are all 0 was not measured.
    """
    if (mask := padding(np, tracks, variables)).any():
        np.putmask(tracks, mask, np.nan)


def padding(xp: Any, tracks: Any, variables: Sequence[str]) -> Any:
    """Which of the zeros those are, for NumPy and for an exported graph."""
    zero, nan = tracks == 0, xp.isnan(tracks)
    unmeasured = xp.all(zero | nan, axis=1, keepdims=True)
    without_nan = xp.all(~nan, axis=(0, 1, 2), keepdims=True)
    for group in _measured_together(tuple(variables)):
        members = xp.asarray(np.isin(range(len(variables)), group)[:, None, None])
        own = xp.take(zero, xp.asarray(np.array(group)), axis=1)
        unmeasured = unmeasured | members & (without_nan & xp.all(own, axis=1, keepdims=True))
    return zero & unmeasured


@cache
def _measured_together(variables: tuple[str, ...]) -> list[list[int]]:
    """The global IDs, the IDs from each detector, and the variables of the track's cluster."""
    groups = defaultdict(list)
    for index, variable in enumerate(variables):
        if variable.endswith("ID") and is_probability(variable):
            groups["ID"].append(index)
        elif variable.startswith("pidPairProbability"):
            groups[variable.rpartition(",")[2]].append(index)
        elif variable.startswith("cluster"):
            groups["cluster"].append(index)
    return list(groups.values())


@cache
def _possible_range(variable: str) -> tuple[float, float]:
    if is_probability(variable):
        return 0, 1
    if "Hits" in variable or variable in ("useCMSFrame(p)", "dr", "clusterEoP", "clusterLAT"):
        return 0, np.inf
    # basf2's chiProb is −1 for a track without a fit.
    ranges = {"useCMSFrame(cosTheta)": 1, "useCMSFrame(phi)": 2 * np.pi, "chiProb": 1}
    limit = ranges.get(variable, np.inf)
    return -limit, limit


def refuse_masks(
    tracks: np.ndarray,
    variables: Sequence[str],
    columns: Sequence[str],
    place: Callable[[int], str],
    checked: np.ndarray | None = None,
) -> None:
    """Refuse a number that stands for a missing value, in the `checked` events of `tracks`.

    It is a value that its variable cannot have, and that is a usual mask or fills another variable
    of the same track too. `tracks` is [list, variable, rank, event], and `place` names an event.
    """
    low, high = np.array([_possible_range(variable) for variable in variables], np.float32).T
    low, high = low - ROUNDING, high + ROUNDING
    lowest = np.fmin.reduce(tracks, axis=(0, 2, 3), initial=np.inf)
    highest = np.fmax.reduce(tracks, axis=(0, 2, 3), initial=-np.inf)
    for index in np.flatnonzero((lowest < low) | (highest > high) | (lowest <= NEVER_MEASURED[0])):
        values = tracks[:, index]
        repeated = (tracks == values[:, np.newaxis]).sum(axis=1) > 1
        usual = np.isin(values.clip(USUAL_MASKS[0], USUAL_MASKS[-1]), USUAL_MASKS)
        masks = (values < low[index]) | (values > high[index]) | np.isin(values, NEVER_MEASURED)
        masks &= repeated | usual
        if checked is not None:
            masks &= checked
        if masks.any():
            event, side, rank = np.argwhere(masks.transpose(2, 0, 1))[0]
            column = columns[np.ravel_multi_index((side, index, rank), tracks.shape[:3])]
            value = values[side, rank, event]
            raise UserError(
                f'{place(int(event))}: "{column}" is {value:g}, which is impossible. If that marks '
                f"a missing value, set tagging.mask_value to {value:g} (in Python, pass mask_value "
                "to read_events); otherwise convert the variable to basf2's units."
            )


def cleaned(features: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """A float32 copy of some rows, with tracks as a reader of event files would give them."""
    result = np.empty(features.shape, np.float32)
    variables = track_variables(names) if features.shape[1:] == (len(names),) else None
    if variables is None:
        return quiet_nan(features, result)
    for start in range(0, len(features), BLOCK_ROWS):
        rows = features[start : start + BLOCK_ROWS]
        columns = np.ascontiguousarray(quiet_nan(rows).T, np.float32)
        tracks = columns.reshape(2, len(variables), RANKS, len(rows))
        refuse_masks(tracks, variables, names, lambda row: f"Event {start + row + 1:,}")  # noqa: B023
        clean_tracks(tracks, variables)
        result[start : start + BLOCK_ROWS] = columns.T
    return result


def float_rows(events: object, names: Sequence[str]) -> np.ndarray:
    """The named columns of a DataFrame, or all of an array, as float32 and `cleaned`."""
    with np.errstate(invalid="ignore", over="ignore"):
        if hasattr(events, "columns"):
            events = events[list(names)].to_numpy(np.float32, na_value=np.nan)  # type: ignore[index]
        return cleaned(np.atleast_1d(np.asarray(events, np.float32)), names)


def quiet_nan(values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """basf2 writes signalling NaN, about which NumPy would warn in every later operation."""
    with np.errstate(invalid="ignore"):
        return np.multiply(values, 1, out=out)
