"""The control sample against the simulated test events, in qr and in each input."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from quarkring.learn.track_names import track_variables, variable_shape

BINS = 20
MOST_ROWS = 200_000


class Sample(NamedTuple):
    features: np.ndarray
    tags: Mapping[str, np.ndarray]  # each tagger's qr, of the first rows
    weight: np.ndarray


def compare_samples(names: Sequence[str], control: Sample, simulation: Sample) -> pd.DataFrame:
    """A row for each bin of each quantity, with its share of the entries in both, and the pull."""
    tables = []
    for (kind, name, ours), (*_, theirs) in zip(
        _quantities(names, control), _quantities(names, simulation), strict=True
    ):
        edges = np.linspace(-1, 1, BINS + 1) if kind == "qr" else _edges(theirs)
        found, found_err = _shares(ours, control.weight, edges)
        expected, expected_err = _shares(theirs, simulation.weight, edges)
        table = {"kind": kind, "feature": name, "low": edges[:-1], "high": edges[1:]}
        table |= {"control": found, "control_err": found_err}
        table |= {"simulation": expected, "simulation_err": expected_err}
        error = np.hypot(found_err, expected_err)
        tables.append(
            pd.DataFrame(table | {"pull": (found - expected) / np.where(error, error, np.nan)})
        )
    return pd.concat(tables, ignore_index=True)


def _quantities(names: Sequence[str], sample: Sample) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each as [event, entry], with NaN where an event has no such entry."""
    for name, qr in sample.tags.items():
        yield "qr", name, qr[:MOST_ROWS, None]
    features, variables = np.asarray(sample.features[:MOST_ROWS]), track_variables(names)
    table = features.reshape(len(features), *variable_shape(names))
    if variables:
        yield "input", "number of tracks", (~np.isnan(table).all(axis=2)).sum(axis=(1, 2))[:, None]
    for index, name in enumerate(variables or names):
        yield "input", name, table[:, :, index].reshape(len(table), -1)


def _edges(values: np.ndarray) -> np.ndarray:
    """Whole numbers get bins of a whole width. The end bins also take what lies beyond them."""
    known = values[~np.isnan(values)].astype(float)
    low, high = np.percentile(known, [1, 99], method="nearest") if len(known) else (0, 0)
    if low == high or (known == np.round(known)).all():
        width = max(1, np.ceil((high - low) / BINS))
        return np.asarray(low - 0.5 + width * np.arange((high - low) // width + 2))
    return np.linspace(low, high, BINS + 1)


def _shares(
    values: np.ndarray, weight: np.ndarray, edges: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The errors take the tracks of an event together."""
    event, entry = np.nonzero(~np.isnan(values))
    which, count = np.digitize(values[event, entry], edges[1:-1]), len(edges) - 1
    counts = np.bincount(event * count + which, minlength=len(values) * count).reshape(-1, count)
    weighted = counts * weight[: len(values), None]
    total = weighted.sum() or 1
    shares = weighted.sum(axis=0) / total
    residuals = weighted - np.outer(weighted.sum(axis=1), shares)
    return shares, np.linalg.norm(residuals, axis=0) / abs(total)
