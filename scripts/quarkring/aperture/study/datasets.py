"""The study's datasets, made of tracked particles."""

from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from quarkring.aperture.study.features import FEATURES, FIRST_TURN
from quarkring.errors import UserError, check_choice
from quarkring.learn.dataset import Dataset, Split, write_dataset


def write_study_dataset(
    folder: str | Path,
    particles: pd.DataFrame,
    *,
    dataset: Literal["simple", "complex", "launch"],
    n_train: int,
    n_validation: int,
    seed: int | list[int],
    shuffle_labels: bool = False,
) -> Dataset:
    """Write the particles that complete a turn, labelled +1 if stable, in an order set by `seed`.

    Those not in training or validation are the test rows. `shuffle_labels` permutes the labels
    at random, as a control from which nothing can be learnt.
    """
    check_choice("dataset", dataset, list(FEATURES))
    # The second test matters where a particle grazes the chamber inside a divided element.
    usable = (particles["turns_survived"] > 0) & particles[FIRST_TURN].notna().all(axis=1)
    random = np.random.default_rng(seed)
    order = random.permutation(np.flatnonzero(usable))
    n_test = len(order) - n_train - n_validation
    if n_test < 1:
        raise UserError(
            f"{len(order)} of {len(particles)} particles complete a turn, which leaves none for "
            f"testing after aperture.n_train ({n_train}) and aperture.n_validation "
            f"({n_validation}). Lower those, or raise aperture.particles."
        )
    label = np.where(particles["stable"].to_numpy()[order], 1, -1)
    if shuffle_labels:
        label = random.permutation(label)
    _check_both_classes(label, label[n_test : n_test + n_validation], label[len(order) - n_train :])

    sizes: dict[Split, int] = {"test": n_test, "validation": n_validation, "train": n_train}
    written = write_dataset(
        folder,
        names=FEATURES[dataset],
        sizes=sizes,
        batches=[particles[FEATURES[dataset]].to_numpy()[order]],
        position=np.arange(len(order)),
        label=label,
        weight=np.ones(len(order)),
    )
    pd.DataFrame({"particle": order}).to_parquet(written.identifiers, index=False)
    return written


def _check_both_classes(every: np.ndarray, validation: np.ndarray, train: np.ndarray) -> None:
    for label, which, remedy in (
        (every, "particles that complete a turn", "aperture.turns or aperture.particles"),
        (train, "training particles", "aperture.n_train"),
        (validation, "validation particles", "aperture.n_validation"),
    ):
        if len(np.unique(label)) == 1:
            fate = "survive" if label[0] > 0 else "are lost"
            raise UserError(
                f"All {len(label)} {which} {fate}, and a classifier needs both surviving and lost "
                f"particles; raise {remedy}."
            )
