"""Toy events whose best possible vote is known."""

import numpy as np
import pandas as pd

from quarkring.learn.track_names import track_features
from quarkring.tagging.events.layouts import DEEP_FLAVOR_TAGGER, FLAVOR_CLASS

DEEP, FLAVOR = DEEP_FLAVOR_TAGGER.variables, FLAVOR_CLASS.variables


def toy_events(count, variables=DEEP, seed=0):
    """A frame, flavours and 2·P(B⁰) − 1, where the log-odds are 3 Σ charge × kaonID."""
    rng = np.random.default_rng(seed)
    values = rng.random((count, 2, len(variables), 5), np.float32)
    values[rng.random(values.shape) < 0.02] = np.nan
    values = np.where(np.arange(5) < rng.poisson(2, (count, 2, 1, 1)), values, np.nan)
    kaons = np.nansum(values[:, :, variables.index("kaonID")], axis=2)
    best = np.tanh(3 * (kaons[:, 0] - kaons[:, 1]) / 2)
    flavour = np.where(rng.uniform(-1, 1, count) < best, 1, -1)
    return pd.DataFrame(values.reshape(count, -1), columns=track_features(variables)), flavour, best


def conjugate(rows):
    return rows.reshape(len(rows), 2, -1)[:, ::-1].reshape(rows.shape)


def shuffled(rows, seed):
    """With the five slots of each charge in a new order."""
    order = np.random.default_rng(seed).random((len(rows), 2, 1, 5)).argsort()
    return np.take_along_axis(rows.reshape(len(rows), 2, -1, 5), order, 3).reshape(rows.shape)


def measured_events(count, layout=DEEP_FLAVOR_TAGGER, seed=0):
    """The columns of a raw file, with NaN where basf2 has it, and `qrCombined`."""
    rng = np.random.default_rng(seed)
    variables = ("charge", *layout.variables) if layout.mixed else layout.variables
    lists, ranks = (1, 10) if layout.mixed else (2, 5)
    values = rng.uniform(0.01, 1, (count, lists, len(variables), ranks)).astype(np.float32)
    for ending in ("ID", "TOP)", "ARICH)", "KLM)", ("EoP", "LAT")):
        group = np.array([name.endswith(ending) for name in variables])[:, None]
        values[group & (rng.random((count, lists, 1, ranks)) < 0.2)] = np.nan
    for index, name in enumerate(variables):
        if name == "charge" or "Hits" in name:
            choices = [-1, 1] if name == "charge" else [0, 1]
            values[:, :, index] = rng.choice(choices, (count, lists, ranks))
    values = np.where(
        np.arange(ranks) < rng.poisson(4 / lists, (count, lists, 1, 1)), values, np.nan
    )
    frame = pd.DataFrame(values.reshape(count, -1), columns=layout.columns(layout.variables))
    return pd.concat([frame, pd.Series(rng.choice([-1, 1], count), name="qrCombined")], axis=1)
