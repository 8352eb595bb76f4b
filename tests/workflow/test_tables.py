"""A table that is not Belle II's, through the workflow."""

import numpy as np
import pandas as pd
import pytest
from running import ROOT, snakemake
from sklearn.datasets import load_breast_cancer

from quarkring import UserError, load_model, read_events
from quarkring.tagging.events.files import BATCH_ROWS
from quarkring.workflow.plan.targets import Plan

TABLE = {"events": "cancer.csv", "label": "target", "features": "all"}
STATES = """
import numpy as np
from thewalrus import symplectic

def squeezed(x, strength):
    gate = symplectic.squeezing(strength * x)
    return gate @ np.append(x, 0 * x), gate @ gate.T
"""


@pytest.fixture
def cancer(tmp_path, monkeypatch):
    """Sorted by class, with row numbers and a column of text, as users save tables."""
    data = load_breast_cancer(as_frame=True)
    frame = data.frame.assign(target=data.target_names[data.target], clinic="north")
    frame.sort_values("target", ignore_index=True).to_csv(tmp_path / "cancer.csv")
    monkeypatch.chdir(tmp_path)
    return list(data.feature_names)


def test_patterns_take_the_columns_of_numbers(cancer):
    def features(*patterns):
        frame = read_events("cancer.csv", label="target", features=patterns)
        return list(frame.columns[: frame.columns.get_loc("flavour")])

    assert features("All") == cancer
    assert features("Mean *", "worst area") == [*cancer[:10], "worst area"]
    with pytest.raises(UserError, match="matches no column of numbers"):
        features("clin*")


def test_row_numbers_are_no_features_but_particle_ids_and_sparse_columns_are(tmp_path):
    rows = np.arange(BATCH_ROWS + 2)
    numbering = {"Patient ID": 3 * rows, "PassengerId": 2 * rows, "sample": rows}
    kept = {
        "kaon_id": 1 / (2 + rows),
        "p [GeV]": 1.0,
        "late": np.where(rows < BATCH_ROWS, np.nan, 1),
    }
    pd.DataFrame(numbering | kept | {"y": rows % 2}).to_parquet(path := tmp_path / "table.parquet")
    for pattern, expected in (("all", list(kept)), ("* [GeV]", ["p [GeV]"])):
        frame = read_events(path, label="y", features=pattern)
        assert list(frame.columns[: frame.columns.get_loc("flavour")]) == expected


@pytest.mark.usefixtures("cancer")
def test_default_sizes_shrink_and_the_users_stay():
    sizes = Plan(ROOT, {"tagging": TABLE}).tagging.settings
    assert sizes.n_train + sizes.n_validation + sizes.n_test == 569
    assert {spec.training_rows(sizes.n_train) for spec in sizes.chosen.values()} == {sizes.n_train}
    assert "svm" in sizes.run
    sizes = Plan(ROOT, {"tagging": TABLE | {"n_test": 100}}).tagging.settings
    assert (sizes.n_test, sizes.n_train + sizes.n_validation) == (100, 469)
    with pytest.raises(UserError, match="asks for 6,000 training rows"):
        _ = Plan(ROOT, {"tagging": TABLE | {"models": {"qubit": {"members": 3}}}}).tagging


@pytest.mark.usefixtures("cancer")
@pytest.mark.slow
def test_a_table_is_reported_in_its_own_terms_with_a_users_gaussian_states(tmp_path):
    (tmp_path / "states.py").write_text(STATES)
    kernel = {"map": "states", "state": "states.py:squeezed", "options": {"strength": 0.2}}
    own = {"kernel": kernel, "pca": 4, "events_per_member": 200, "choose_generations": True}
    tagging = TABLE | {"run": ["own", "svm"], "models": {"own": own}}
    snakemake(tmp_path, "tagging", "--cores", "2", changes={"tagging": tagging}, preset=None)
    folder = tmp_path / "results/tagging"
    assert (pd.read_csv(folder / "summary.csv")["auc"] > 0.9).all()
    page = (folder / "report.html").read_text()
    assert "“malignant” against “benign”" in page
    assert "B⁰" not in page
    with pytest.raises(UserError, match="trust=True"):
        load_model(folder / "own/model.npz")
    frame = pd.read_csv("cancer.csv")
    votes = load_model(folder / "own/model.npz", trust=True).vote(frame)
    tested = pd.read_parquet(folder / "own/predictions.parquet")["vote"]
    assert np.isin(tested.round(6), votes.round(6)).all()
    (tmp_path / "states.py").write_text(STATES.replace("0 * x", "x"))
    with pytest.raises(UserError, match="gives other states"):
        load_model(folder / "own/model.npz", trust=True).vote(frame)
