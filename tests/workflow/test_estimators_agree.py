"""The workflow's models are the estimators of the Python API."""

import numpy as np
import pandas as pd
import pytest
from running import snakemake

from quarkring import VQC, BoostedEnsemble, GaussianKernel, TrackTagger, load_model
from quarkring.learn.dataset import Dataset
from quarkring.learn.preprocessing import Preprocessing

MODELS = {
    # Twelve members take two jobs.
    "gaussian": {"members": 12, "events_per_member": 100},
    "margins": {"members": 2, "events_per_member": 100, "generations": 4, "vote": "margin"},
    "circuit": {"type": "vqc", "pca": 3, "max_iter": 60, "events": 300},
    "tracks": {},
}


@pytest.fixture(scope="module")
def trained(smoke, tmp_path_factory):
    """A run on events with unequal weights in a small unit."""
    folder = tmp_path_factory.mktemp("trained")
    events = pd.read_parquet(sorted(smoke.glob("results/cache/simulate/*/events.parquet")))
    events["__weight__"] = np.random.default_rng(0).uniform(1e-4, 1e-3, len(events))
    events.to_parquet(folder / "events.parquet")
    changes = {"tagging": {"events": "events.parquet", "run": list(MODELS), "models": MODELS}}
    files = [f"{name}/{file}" for name in MODELS for file in ("model.npz", "predictions.parquet")]
    snakemake(folder, *(f"results/tagging/{f}" for f in files), "--cores", "2", changes=changes)
    return folder / "results"


def python_votes(name, settings, state, dataset):
    test = dataset.rows("test").features
    if name == "tracks":
        train, held = dataset.rows("train", 0, 1600), dataset.rows("train", 1600)
        tagger = TrackTagger(settings["seed"], landmarks=(16, 16, 16), modes=8, epochs=2)
        validation = {"X_val": held.features, "y_val": held.label, "sample_weight_val": held.weight}
        return tagger.fit(*vars(train).values(), **validation).decision_function(test)
    if name == "circuit":
        estimator, rows = VQC(max_iter=60, random_state=settings["seed"]), 300
    else:
        keys = {key: settings[key] for key in ("members", "generations", "vote")}
        estimator = BoostedEnsemble(GaussianKernel(), split="blocks", **keys)
        rows = 100 * estimator.members
    scaled, train = Preprocessing.from_state(state), dataset.rows("train", 0, rows)
    estimator.fit(scaled(train.features), train.label, train.weight)
    return estimator.decision_function(scaled(test))


def test_python_gives_the_workflows_votes_on_the_same_rows(trained):
    dataset = Dataset(next(trained.glob("cache/ingest/*/dataset")))
    for name in MODELS:
        path = trained / "tagging" / name / "model.npz"
        votes = python_votes(name, load_model(path).settings, np.load(path), dataset)
        expected = pd.read_parquet(path.with_name("predictions.parquet")).vote.to_numpy()
        assert np.ptp(expected) > 0.1
        assert votes == pytest.approx(expected, abs=1e-9), name
