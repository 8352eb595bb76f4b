import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import Statevector
from scipy.stats import binom, kstest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from quarkring import VQC, UserError
from quarkring.learn.vqc.readout import fitted_loss, raw_loss
from quarkring.quantum.qubit.variational import VariationalCircuit
from quarkring.quantum.shots import row_seeds, sample


def disc(rows, features=2, seed=0):
    X = np.random.default_rng(seed).uniform(-1.5, 1.5, (rows, features))
    return X, np.where(np.hypot(X[:, 0], X[:, 1]) < 1.15, "stable", "lost")


@pytest.mark.parametrize("encoding", ["angle", "amplitude"])
@pytest.mark.parametrize(("features", "layers"), [(1, 2), (2, 1), (5, 4), (12, 3)])
def test_probabilities_agree_with_aer_and_qiskit(encoding, features, layers):
    rng = np.random.default_rng(features)
    model = VariationalCircuit(features, layers, encoding)
    X, weights = rng.normal(size=(19, features)), rng.normal(0, 0.5, len(model.weights))
    X[0], X[1] = 0, 1e5 * X[1]
    fast = model.batch(X, "fast").probabilities(weights)
    assert np.abs(fast - model.batch(X, "reference").probabilities(weights)).max() < 1e-5
    assert fast[2] == pytest.approx(
        Statevector(model.bound(X[2], weights)).probabilities([0])[1], abs=1e-5
    )


def test_the_papers_numbers_of_parameters():
    assert [len(VariationalCircuit(12, 3, e).weights) for e in ("angle", "amplitude")] == [108, 36]


@pytest.mark.parametrize(("encoding", "features"), [("angle", 3), ("angle", 10), ("amplitude", 7)])
def test_adjoint_gradients_agree_with_parameter_shift(encoding, features):
    rng = np.random.default_rng(0)
    model = VariationalCircuit(features, 2, encoding)
    X, weights = rng.normal(size=(3, features)), rng.normal(0, 0.6, len(model.weights))
    fast, shifted = (model.batch(X, e).gradients(weights)[1] for e in ("fast", "reference"))
    assert np.abs(shifted).max() > 0.01
    assert np.abs(fast - shifted).max() < 1e-5


@given(st.integers(0), st.sampled_from([raw_loss, fitted_loss]))
def test_loss_derivatives_agree_with_finite_differences(seed, loss_of):
    rng = np.random.default_rng(seed)
    measured, share, step = (
        rng.uniform(0.2, 0.8, 40),
        rng.dirichlet(np.ones(40)),
        rng.normal(size=40),
    )
    positive = rng.random(40) < measured
    up, down = (loss_of(measured + h * step, positive, share).penalised for h in (1e-5, -1e-5))
    slope = loss_of(measured, positive, share).derivatives @ step
    assert slope == pytest.approx((up - down) / 2e-5, rel=1e-3, abs=1e-4)


def test_the_fitted_readout_is_logistic_regression():
    rng = np.random.default_rng(0)
    measured = rng.uniform(0.3, 0.5, 500)
    positive = measured + rng.normal(0, 0.05, 500) < 0.38
    readout = fitted_loss(measured, positive, np.full(500, 1 / 500)).readout
    fit = LogisticRegression(alpha=0, tol=1e-10).fit(measured[:, None], positive)
    assert readout(measured) == pytest.approx(fit.predict_proba(measured[:, None])[:, 1], abs=1e-3)


@pytest.mark.parametrize("optimizer", ["cobyla", "lbfgs"])
def test_learns_a_disc_within_its_evaluations(optimizer):
    vqc = VQC(optimizer=optimizer, max_iter=300, random_state=0).fit(*disc(200))
    assert vqc.score(*disc(500, seed=1)) > 0.9
    assert vqc.n_evaluations_ == 300 if optimizer == "cobyla" else vqc.n_evaluations_ <= 300


@pytest.mark.parametrize("readout", ["fitted", "raw"])
def test_the_loss_is_the_cross_entropy_of_its_predictions(readout):
    X, y = disc(100)
    vqc = VQC(max_iter=40, shots=None, readout=readout, random_state=0).fit(X, y)
    assert vqc.loss_ == pytest.approx(log_loss(y, vqc.predict_proba(X)), abs=1e-6)
    if readout == "raw":
        exact = Statevector(vqc.circuit(X[0])).probabilities([0])
        assert vqc.predict_proba(X[:1])[0] == pytest.approx(exact, abs=1e-5)


def test_both_engines_take_the_same_first_steps():
    X, y = disc(30)
    fast, aer = (
        VQC(1, max_iter=6, shots=None, engine=e, random_state=0).fit(X, y)
        for e in ("fast", "reference")
    )
    assert fast.loss_curve_ == pytest.approx(aer.loss_curve_, abs=1e-4)


def test_shots_are_binomial_and_stay_with_their_row():
    rows = np.random.default_rng(0).normal(size=(20_000, 2))
    seeds = row_seeds(rows, 5)
    counts = sample(np.full(len(rows), 0.3), 64, seeds) * 64
    assert kstest(seeds / 2**64, "uniform").pvalue > 0.01
    assert [counts.mean(), counts.var()] == pytest.approx(binom.stats(64, 0.3), rel=0.03)
    assert np.array_equal(row_seeds(rows[7:9], 5), seeds[7:9])
    assert not np.any(row_seeds(rows, 6) == seeds)


def test_the_seed_decides_the_model():
    X, y = disc(50)
    a, b, c = (
        VQC(max_iter=30, random_state=seed).fit(X, y).decision_function(X) for seed in (1, 1, 2)
    )
    assert np.array_equal(a, b)
    assert not np.array_equal(a, c)


def test_too_many_features_for_angles_are_refused():
    with pytest.raises(UserError, match="130 qubits"):
        VQC().fit(*disc(20, 130))
