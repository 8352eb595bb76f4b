"""The tables on an ensemble's kernel that the tagging page shows."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from quarkring.learn.dataset import Dataset
from quarkring.learn.ensemble.model import EnsembleModel
from quarkring.learn.kernel_report import kernel_report
from quarkring.learn.votes import CHOSEN

ROWS = {"fast": 500, "reference": 30}  # by engine


def describe(model: EnsembleModel, dataset: Dataset) -> dict[str, pd.DataFrame]:
    """On validation rows, which a trained scale has not seen."""
    settings, inputs = model.settings, model.preprocessing
    rows = dataset.rows("validation", 0, ROWS[settings["kernel"]["engine"]])
    found = asdict(kernel_report(model.predictor.kernel, inputs(rows.features), rows.label))
    spectrum, scale = found.pop("spectrum"), inputs.projection.scale
    own = {"generations": int(model.state.get(CHOSEN, settings["generations"]))}
    own["generations_trained"] = settings["generations"]
    names = inputs.encoding.quantities if inputs.sets else dataset.names
    if settings["pca"] or len(names) != inputs.projection.width:
        names = [f"input {number}" for number in range(1, inputs.projection.width + 1)]
    return {
        "kernels": pd.DataFrame([{"scale": float(np.median(scale))} | own | found]),
        "spectra": pd.DataFrame({"rank": np.arange(1, len(spectrum) + 1), "share": spectrum}),
        "scales": pd.DataFrame({"feature": list(names), "scale": scale})[: len(names) * scale.ndim],
    }
