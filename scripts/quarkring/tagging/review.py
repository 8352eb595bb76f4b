"""What an analysis's reviewers ask about a tagger, all measured on test events."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from quarkring.learn.dataset import Dataset
from quarkring.learn.metrics import summed_log_loss
from quarkring.learn.saved_model import SavedModel
from quarkring.learn.track_names import track_variables, variable_shape
from quarkring.learn.weights import balanced
from quarkring.tagging.efficiency import Bins, paired_difference, tagging_efficiency
from quarkring.tagging.predictions import truth

IMPORTANCE_EVENTS = 20_000
SLICES, MOST_VALUES = 5, 8  # a column with more values is cut into slices of equal population
SUREST = 0.999


def importance(model: SavedModel, dataset: Dataset, bins: Bins) -> pd.DataFrame:
    """The ε_eff that is lost when a variable's values are shuffled among all tracks."""
    features, random = dataset.rows("test", 0, IMPORTANCE_EVENTS).features, np.random.default_rng(0)
    known, variables = truth(dataset, "test", len(features)), track_variables(dataset.names)
    table = features.reshape(len(features), *variable_shape(dataset.names))
    present = ~np.isnan(table).all(axis=2) if variables else np.ones((len(table), 1, 1), bool)
    whole, rows = model.tag_read_rows(features), []
    for index, name in enumerate(variables or dataset.names):
        shuffled = table.copy()
        shuffled[:, :, index][present] = random.permutation(table[:, :, index][present])
        qr = model.tag_read_rows(shuffled.reshape(features.shape))
        rows.append((name, *paired_difference(qr_a=whole, qr_b=qr, bins=bins, **known)))
    found = pd.DataFrame(rows, columns=["feature", "importance", "importance_err"])
    return found.sort_values("importance", ascending=False)


def in_slices(taggers: Mapping[str, pd.DataFrame], kept: pd.DataFrame, bins: Bins) -> pd.DataFrame:
    """w and ε_eff in slices of each kept column. A slice of NaN has NaN for its limits."""
    rows = []
    for name, column in kept.items():
        few = column.nunique() <= MOST_VALUES
        groups = column if few else column.rank(method="min", pct=True).mul(SLICES).apply(np.ceil)
        for _, own in column.groupby(groups, dropna=False):
            place = {"feature": name, "low": own.min(), "high": own.max(), "median": own.median()}
            for model, tags in taggers.items():
                part = tags[tags.index.isin(own.index)]
                row = {"model": model} | place | {"events": len(part)}
                if (part.groupby("flavour")["weight"].sum() > 0).sum() == 2:
                    weight, event = part["weight"], part["event"]
                    found = tagging_efficiency(part["flavour"], part["qr"], bins, weight, event)
                    row |= found.total.loc[0, ["w", "w_err", "eff", "eff_err"]].to_dict()
                rows.append(row)
    columns = [
        "model",
        "feature",
        "low",
        "high",
        "median",
        "events",
        "w",
        "w_err",
        "eff",
        "eff_err",
    ]
    return pd.DataFrame(rows, columns=columns)


def combination(
    dataset: Dataset, validation: Sequence[np.ndarray], test: Sequence[np.ndarray], bins: Bins
) -> dict[str, float]:
    """Of two taggers' qr: their correlation, and what a weighted sum of their log-odds gains.

    The weights are fitted on validation events. The gain is over the better of the two.
    """
    fitting, scored = (
        2 * np.arctanh(np.clip([qr[: min(map(len, both))] for qr in both], -SUREST, SUREST))
        for both in (validation, test)
    )
    flavour, weight, _ = truth(dataset, "validation", fitting.shape[1]).values()
    share = balanced(flavour > 0, weight)
    factors = minimize(lambda at: summed_log_loss(flavour, share, at @ fitting), [0.5, 0.5]).x
    known = truth(dataset, "test", scored.shape[1])
    pair, joint = [qr[: scored.shape[1]] for qr in test], np.tanh(factors @ scored / 2)
    better = max(pair, key=lambda qr: tagging_efficiency(qr=qr, bins=bins, **known).value)
    gain, gain_err = paired_difference(qr_a=joint, qr_b=better, bins=bins, **known)
    found = tagging_efficiency(qr=joint, bins=bins, **known)
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = float(np.corrcoef(pair)[0, 1])
    return {
        "correlation": correlation,
        "eff": found.value,
        "eff_err": found.error,
        "gain": gain,
        "gain_err": gain_err,
    }
