"""The parts between a dataset and a model."""

import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from quarkring import VQC, BoostedEnsemble, GaussianKernel, QubitKernel, TrackTagger, UserError
from quarkring.errors import AuditError
from quarkring.learn import dataset as datasets
from quarkring.learn.ensemble import predictor
from quarkring.learn.ensemble.members import Member
from quarkring.learn.ensemble.model import EnsembleModel
from quarkring.learn.preprocessing import Preprocessing
from quarkring.quantum.gaussian import squeezed
from quarkring.quantum.scale import auto_scale
from quarkring.report.tables import read_table, write_table

ROWS = np.random.default_rng(0).normal(size=(600, 6)) * [1, 2, 3, 4, 5, 6] + 2


@given(st.integers(0), st.integers(0, 40), st.integers(1, 40))
def test_a_dataset_gives_back_its_rows_in_their_seeded_order(tmp_path_factory, seed, start, count):
    position = np.random.default_rng(seed).permutation(60)
    features, label = ROWS[:60].astype(np.float32), np.sign(ROWS[position, 0] - 2)
    dataset = datasets.write_dataset(
        tmp_path_factory.mktemp("dataset"),
        names=list("abcdef"),
        sizes={"test": 7, "validation": 3, "train": 50},
        batches=np.array_split(features, 4),
        position=position,
        label=label,
        weight=position + 1,
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(datasets, "SEGMENT_BYTES", 200)
        rows = dataset.rows("train", start, start + count)
    expected = position[10:][start : start + count]
    assert np.array_equal(rows.features, features[expected])
    assert np.array_equal(rows.weight, expected + 1)
    assert np.array_equal(dataset.take("train", np.array([14, 10])).label, label[[24, 20]])


def test_the_projection_is_scikit_learns_scaling_and_pca():
    mixed = ROWS @ np.triu(np.ones((6, 6)))
    expected = PCA(3).fit_transform(np.clip(StandardScaler().fit_transform(mixed), -4, 4))
    assert np.abs(Preprocessing.standard(mixed, 3)(mixed)) == pytest.approx(
        np.abs(expected), abs=1e-2
    )


def test_empty_slots_are_zero_and_outliers_are_clipped():
    rows = np.column_stack([np.full(600, np.nan), np.full(600, 7.0), ROWS[:, 0]])
    rows[0] = [5, 7, 1e4]
    standard, angles = Preprocessing.standard(rows)(rows), Preprocessing.angles(rows)(rows)
    assert standard[0].tolist() == [4, 0, 4]
    assert np.abs(angles).max(axis=0) == pytest.approx(np.pi / 2)
    assert angles[:, 2].std() > 0.3


@pytest.mark.parametrize("kernel", [GaussianKernel(), GaussianKernel(5), QubitKernel(4, 6)])
def test_the_automatic_scale_gives_a_median_of_a_quarter(kernel):
    rows = Preprocessing.standard(ROWS)(ROWS)
    assert np.median(kernel(rows * auto_scale(kernel, rows))) == pytest.approx(0.25, abs=0.02)


def test_a_circuit_too_small_for_a_quarter_gets_near_its_own_floor():
    kernel, rows = QubitKernel(1, 1), Preprocessing.standard(ROWS)(ROWS)[:, :1]  # whose floor is ½
    assert 0.45 < np.median(kernel(rows * auto_scale(kernel, rows))) < 0.65


def test_no_scale_separates_equal_rows():
    with pytest.raises(UserError, match=r"kernel\.scale"):
        auto_scale(GaussianKernel(), np.zeros((50, 3), np.float32))


def test_streamed_prediction_is_the_plain_product(monkeypatch):
    monkeypatch.setattr(predictor, "STATE_BYTES", 1000)
    rng, kernel = np.random.default_rng(0), GaussianKernel()
    member = Member(ROWS, rng.normal(size=(600, 3)), rng.normal(size=3), np.array([2.0, 1, 0.5]))
    rows = rng.normal(size=(1300, 6))
    signs = np.sign(kernel(rows, ROWS) @ member.coefficients + member.intercepts)
    assert np.array_equal(
        predictor.EnsemblePredictor(kernel, [member] * 2).decisions(rows), [signs.T] * 2
    )
    assert predictor.EnsemblePredictor(kernel, [member] * 2).vote(rows) == pytest.approx(
        signs @ member.alphas / 3.5
    )


def test_the_audit_catches_a_wrong_engine(monkeypatch):
    settings = {"kernel": {"map": "gaussian", "depth": 4}}
    model = EnsembleModel(settings, [], Preprocessing.standard(ROWS).state())
    assert model.audit(ROWS)["difference"] < 1e-5
    monkeypatch.setattr(squeezed, "DROPPED", 0.1)
    with pytest.raises(AuditError, match="differ from thewalrus"):
        model.audit(ROWS)


@example(["NA", "", "007"])
@given(st.lists(st.text("=+-@'NA01 ,\"é"), min_size=1))
def test_names_in_tables_stay_text(tmp_path_factory, names):
    path = tmp_path_factory.mktemp("table") / "table.csv"
    write_table(path, pd.DataFrame({"model": names, "eff": 0.5}))
    assert read_table(path)["model"].tolist() == names
    cells = [row[0] for row in csv.reader(path.read_text().splitlines())]
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


@pytest.mark.parametrize(
    "kernel",
    [
        GaussianKernel(),
        GaussianKernel(2),
        QubitKernel(4, 2),
        GaussianKernel(shots=4096, random_state=0),
    ],
    ids=["coherent", "squeezed", "qubit", "shots"],
)
def test_a_decision_does_not_depend_on_the_other_rows(kernel):
    rng, rows = np.random.default_rng(1), ROWS[:40].astype(np.float32)
    coefficients = rng.normal(0, 100, (300, 40))
    # Generation g has its boundary within float32's rounding of row g.
    exact = kernel.overlaps(kernel.embed(rows, True), kernel.embed(ROWS[300:]), True)
    intercepts = rng.normal(0, 1e-6, 40) - np.diag(exact @ coefficients)
    members = [Member(ROWS[300:], coefficients, intercepts, np.ones(40))]
    decide = predictor.EnsemblePredictor(kernel, members).decisions
    alone = np.concatenate([decide(row[None]) for row in rows], axis=-1)
    assert np.array_equal(decide(rows), alone)
    # An outlier makes the Gaussian kernels hold all the states in float64.
    assert np.array_equal(decide(np.vstack([rows, 5 * rows[:1] + 30]))[..., :-1], alone)


@pytest.mark.parametrize(
    "call",
    [
        lambda: GaussianKernel(depth=10**9)(ROWS),
        lambda: QubitKernel(layers=10**9)(ROWS),
        lambda: VQC(layers=10**9).fit(ROWS, ROWS[:, 0] > 2),
        lambda: BoostedEnsemble(GaussianKernel(), generations=10**9).fit(ROWS, ROWS[:, 0] > 2),
        lambda: TrackTagger(landmarks=(10**6, 10**6)).fit(np.ones((9, 130)), np.arange(9) % 2),
    ],
)
def test_the_limits_of_the_config_hold_in_python(call):
    with pytest.raises(UserError, match=r"at most|less than or equal"):
        call()
