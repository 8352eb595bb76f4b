"""Small event files in each layout and format."""

import numpy as np
import pandas as pd

from quarkring.tagging.events.layouts import DEEP_FLAVOR_TAGGER, FLAVOR_CLASS

NAMES = list(DEEP_FLAVOR_TAGGER.feature_names)
ROOT_ESCAPES = dict(
    zip(" ,:()+-/.", ["sp", "cm", "cl", "bo", "bc", "pl", "mi", "sl", "pt"], strict=True)
)


def deep_events(rows=60, seed=0, first_event=0):
    """Sorted by label. The first feature is the event's number, so that rows can be traced."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, len(NAMES))).astype(np.float32)
    values[rng.random(values.shape) < 0.3] = np.nan
    event = first_event + np.arange(rows)
    values[:, 0] = event
    others = {
        "qrCombined": np.where(np.arange(rows) < rows // 2, 1.0, -1.0),
        "__experiment__": 1003,
        "__run__": 7,
        "__event__": event,
        "__weight__": 1 + event / 8,
        "Mbc": 5.2 + event % 10 / 100,
    }
    return pd.concat([pd.DataFrame(values, columns=NAMES), pd.DataFrame(others)], axis=1)


def flavor_class_events(charges):
    """Variable v of the track at rank r is 100 v + r, both from 1. Empty slots are 0 or NaN."""
    charges = np.asarray(charges, np.float32)
    values = 100 * np.arange(27)[:, None] + np.arange(1, 11) + np.zeros((len(charges), 1, 1))
    values = np.where(np.abs(charges[:, None]) > 0, values, charges[:, None])
    values[:, 0] = charges
    columns = FLAVOR_CLASS.columns(FLAVOR_CLASS.variables)
    frame = pd.DataFrame(values.reshape(len(charges), -1), columns=columns)
    return frame.assign(qrCombined=np.arange(len(charges)) % 2)


def root_safe(name):
    return "".join(f"__{ROOT_ESCAPES[c]}" if c in ROOT_ESCAPES else c for c in name)


def save(frame, path, tree="dft_variables", **options):
    if path.suffix == ".parquet":
        frame.to_parquet(path, **options)
    elif path.suffix == ".root":
        import uproot

        with uproot.recreate(path) as file:
            arrays = {name: frame[name].to_numpy() for name in frame}
            file.mktree(tree, {name: array.dtype for name, array in arrays.items()}).extend(arrays)
    else:
        frame.to_csv(path, **{"index": False, **options})
    return path
