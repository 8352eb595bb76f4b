"""From a model's votes, or another tagger's column, to a table of tagged test events."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from quarkring.errors import UserError
from quarkring.learn.calibration import Calibration
from quarkring.learn.dataset import Dataset, Split
from quarkring.learn.weights import balanced
from quarkring.tagging.events.layouts import IDENTIFIERS

UNTAGGED = -2  # what older releases of basf2 give for q·r where they now give NaN


def truth(dataset: Dataset, split: Split, rows: int) -> dict[str, np.ndarray]:
    """The first rows of a split, as the arguments of `tagging_efficiency`."""
    flavour, weight, event = (
        dataset.column(c, split, 0, rows) for c in ("label", "weight", "event")
    )
    return {"flavour": flavour, "sample_weight": weight, "event": pd.factorize(event)[0]}


def calibrate(dataset: Dataset, vote: np.ndarray, odd: bool) -> Calibration:
    """From the votes of the first validation events."""
    flavour, weight, event = truth(dataset, "validation", len(vote)).values()
    return Calibration.fit(vote, flavour, weight, odd=odd, event=event)


def calibrate_best(
    dataset: Dataset, votes: np.ndarray, odd: bool, choose: bool
) -> tuple[int, Calibration]:
    """The generations at which to stop, and the calibration there, from votes [generation, event].

    Without `choose`, all generations are used. With it, the vote stops where its qr has the least
    squared error on these validation events. One minus that error is ε_eff without bins.
    """
    flavour, weight, _ = truth(dataset, "validation", votes.shape[1]).values()
    share, tried = balanced(flavour > 0, weight), range(1 if choose else len(votes), len(votes) + 1)
    fits = {count: calibrate(dataset, votes[count - 1], odd) for count in tried}
    best = min(fits, key=lambda count: share @ (fits[count](votes[count - 1]) - flavour) ** 2)
    return best, fits[best]


def predictions(
    dataset: Dataset, vote: np.ndarray, calibration: Calibration, keep: Sequence[str] = ()
) -> pd.DataFrame:
    """From the votes of the first test events, with their numbers and the columns to `keep`."""
    columns = list(dict.fromkeys([*IDENTIFIERS, *keep]))
    identifiers = pd.read_parquet(dataset.identifiers).filter(columns)[: len(vote)]
    return _tagged(dataset, vote, calibration(vote)).join(identifiers, rsuffix="_in_file")


def _tagged(dataset: Dataset, vote: np.ndarray, qr: np.ndarray) -> pd.DataFrame:
    flavour, weight, event = truth(dataset, "test", len(vote)).values()
    table = pd.DataFrame({"flavour": flavour, "qr": qr, "vote": vote, "weight": weight})
    return table.assign(event=event)


def other_taggers(dataset: Dataset, columns: Sequence[str]) -> dict[str, pd.DataFrame]:
    """Other taggers' columns of the test events, scored as they come."""
    outputs = other_outputs(dataset, columns, "test")
    return {name: _tagged(dataset, qr, qr) for name, qr in outputs.items()}


def other_outputs(dataset: Dataset, columns: Sequence[str], split: Split) -> dict[str, np.ndarray]:
    """Their qr of the test or the validation events."""
    table, first = pd.read_parquet(dataset.identifiers), dataset.sizes["test"] * (split != "test")
    return {
        name: as_qr(name, table[name])[first : first + dataset.sizes[split]] for name in columns
    }


def as_qr(name: str, column: pd.Series) -> np.ndarray:
    """An event that the tagger left untagged has qr = 0.

    A column that is never negative is a probability of B⁰, and becomes 2P − 1.
    """
    output = column.to_numpy(float, na_value=np.nan)
    output = np.where(output == UNTAGGED, np.nan, output)
    if (np.abs(output) > 1 + 1e-6).any():
        raise UserError(
            f'tagging.compare: "{name}" reaches {np.nanmax(np.abs(output)):g}. A tagger\'s '
            "output must be q·r in [−1, 1], or a probability of B⁰."
        )
    return np.clip(np.nan_to_num(output if (output < 0).any() else 2 * output - 1), -1, 1)
