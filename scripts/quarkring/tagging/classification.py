"""The scores of a table that is not Belle II's: accuracy, and the area under the ROC curve."""

import numpy as np
import pandas as pd

from quarkring.learn.metrics import sampling_variance


def classification_scores(tags: pd.DataFrame) -> dict[str, float]:
    """Of one model's predictions. A row is given to the class +1 if its `qr` is above 0."""
    positive, weight = tags["flavour"].to_numpy() > 0, tags["weight"].to_numpy()
    right = (tags["qr"].to_numpy() > 0) == positive
    within = weight / np.bincount(positive, weight, 2)[positive.astype(int)]
    recalls = np.bincount(positive, within * right, 2)
    accuracy = weight @ right / weight.sum()
    # For each row, the share of the other class that it is ranked against rightly; ties count ½.
    ranks = np.unique(tags["vote"], return_inverse=True)[1]
    each = [np.bincount(ranks, within * (positive == side)) for side in (False, True)]
    below = [np.cumsum(own) - own / 2 for own in each]
    placement = np.where(positive, below[0][ranks], 1 - below[1][ranks])
    auc = within @ placement / 2

    event = tags["event"].to_numpy()
    events = [len(np.unique(own)) for own in (event[positive], event[~positive])]

    def error(shifts: np.ndarray, count: int) -> float:
        return float(np.sqrt(sampling_variance(np.bincount(event, shifts), count)))

    return {
        "accuracy": accuracy,
        "accuracy_err": error(weight * (right - accuracy) / weight.sum(), sum(events)),
        "auc": auc,
        # One event of the rarer class, ranked at random, would move a perfect AUC by this much.
        "auc_err": error(within * (placement - auc), 2 * max(min(events), 1)),
        "recall_negative": recalls[0],
        "recall_positive": recalls[1],
        "share_positive": weight @ positive / weight.sum(),
    }
