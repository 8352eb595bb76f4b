"""The tables by which the aperture study's models are judged."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from quarkring.aperture.study.measures import accuracy, area, boundary, radial_error
from quarkring.learn.dataset import SPLITS, Dataset
from quarkring.learn.votes import final_vote, has_failed

TRACKED = "(tracked)"  # no model can have this name


def predictions(dataset: Dataset, votes: Sequence[str], n_test: int | None) -> pd.DataFrame:
    """A model's vote on each particle that survived a turn. `test` marks the rows that score it."""
    table = pd.read_parquet(dataset.identifiers)
    table["stable"] = np.concatenate([dataset.column("label", split) for split in SPLITS]) > 0
    table["vote"] = np.concatenate([final_vote(votes, split) for split in SPLITS])
    table["test"] = np.arange(len(table)) < min(n_test or len(table), dataset.sizes["test"])
    return table


def score(predicted: pd.DataFrame) -> dict[str, float]:
    test = predicted[predicted["test"]]
    value, error = accuracy(np.where(test["stable"], 1, -1), test["vote"].to_numpy())
    return {"n_test": len(test), "accuracy": value, "accuracy_err": error}


def score_models(
    particles: pd.DataFrame, predicted: Mapping[str, pd.DataFrame]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each model's scores, and the boundaries: the tracked one, then those of votes alone."""
    tracked = boundary(particles, particles["stable"].to_numpy())
    rows, boundaries = [], {TRACKED: tracked}
    for name, table in predicted.items():
        stable = np.zeros(len(particles), bool)  # those lost in the first turn have no vote
        stable[table["particle"]] = table["vote"] > 0
        boundaries[name] = drawn = boundary(particles, stable)
        shape = {"area": area(drawn), "tracked_area": area(tracked)}
        shape["radial_error"] = radial_error(drawn, tracked)
        row = {"model": name, **score(table), **shape, "failed": has_failed(table["vote"])}
        unscored = ("accuracy", "accuracy_err", "area", "radial_error") if row["failed"] else ()
        rows.append(row | dict.fromkeys(unscored, np.nan))
    return pd.DataFrame(rows), pd.concat(boundaries, names=["model"]).reset_index("model")


def mistakes(predicted: pd.DataFrame) -> dict[str, np.ndarray]:
    """The test particles that each model got wrong."""
    wrong = predicted["test"] & (predicted["stable"] != (predicted["vote"] > 0))
    return {
        name: predicted["particle"][wrong & (predicted["model"] == name)].to_numpy()
        for name in predicted["model"].unique()
    }
