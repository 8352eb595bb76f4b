"""The tables by which taggers are judged."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from quarkring.learn.dataset import Dataset
from quarkring.learn.votes import has_failed
from quarkring.tagging.efficiency import Bins, paired_difference, tagging_efficiency
from quarkring.tagging.predictions import truth


def efficiencies(
    taggers: Mapping[str, pd.DataFrame],
    n_train: Mapping[str, int],
    n_validation: Mapping[str, int],
    bins: Bins,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each tagger, and a row for each of its bins. One that has failed has no score."""
    measured = {
        name: tagging_efficiency(tags["flavour"], tags["qr"], bins, tags["weight"], tags["event"])
        for name, tags in taggers.items()
    }
    totals = pd.concat([result.total for result in measured.values()], ignore_index=True)
    sizes = pd.DataFrame(
        {
            "model": list(taggers),
            "n_train": pd.array([n_train.get(name) for name in taggers], "Int64"),
            "n_test": totals["events"],
        }
    )
    summary = pd.concat(
        [sizes, totals.filter(regex="^eff"), totals.filter(regex="^(w|r_mean|delta_w|delta_eff)")],
        axis=1,
    )
    summary["failed"] = [has_failed(tags["vote"]) for tags in taggers.values()]
    summary.loc[summary["failed"], summary.columns[3:-1]] = np.nan
    tables = {}
    for name, result in measured.items():
        # ⟨r⟩ was itself measured, as 1 − 2w, on the validation events.
        both = 1 + (len(taggers[name]) / n_validation[name] if name in n_validation else 0)
        table = result.table
        tables[name] = table.assign(
            residual=1 - 2 * table["w"] - table["r_mean"],
            residual_err=2 * table["w_err"] * both**0.5,
        )
    return summary, pd.concat(tables, names=["model"]).reset_index("model")


def differences(taggers: Mapping[str, pd.DataFrame], bins: Bins) -> pd.DataFrame:
    """For every pair, ε_eff of `model` minus that of `other` on the test events both tagged."""
    rows = []
    ranked = {name: tags for name, tags in taggers.items() if not has_failed(tags["vote"])}
    for (name, tags), (other, theirs) in combinations(ranked.items(), 2):
        common = tags[: len(theirs)]
        difference, error = paired_difference(
            common["flavour"],
            common["qr"],
            theirs["qr"][: len(common)],
            bins,
            common["weight"],
            common["event"],
        )
        rows += [(name, other, len(common), difference, error)]
        rows += [(other, name, len(common), -difference, error)]
    return pd.DataFrame(rows, columns=["model", "other", "n_test", "difference", "difference_err"])


def curve(dataset: Dataset, votes: Iterable[np.ndarray], bins: Bins) -> pd.DataFrame:
    """ε_eff of raw votes [generation, test event], given for each number of members in turn."""

    def points() -> Iterator[tuple[int, int, float, float]]:
        for members, by_generation in enumerate(votes, 1):
            known = truth(dataset, "test", by_generation.shape[1])
            for generations, vote in enumerate(by_generation, 1):
                result = tagging_efficiency(qr=vote, bins=bins, **known)
                yield members, generations, result.value, result.error

    return pd.DataFrame(points(), columns=["members", "generations", "eff", "eff_err"])
