"""The kernel on sets against its definition, and the scales that a kernel learns."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from track_samples import conjugate, toy_events

from quarkring import (
    BoostedEnsemble,
    GaussianKernel,
    GaussianStateKernel,
    KernelSVC,
    QubitKernel,
    SetKernel,
    TrackSets,
    UserError,
)
from quarkring.quantum import relevance
from quarkring.quantum.scale import like_coherent


def events(count, seed=0, features=3):
    """[event, slot, charge and features], with an event that has no tracks."""
    random = np.random.default_rng(seed)
    table = random.normal(size=(count, 4, 1 + features))
    table[..., 0] = random.choice([-1, 0, 1], (count, 4))
    table[0, :, 0] = 0
    return table


def rows(table):
    return table.reshape(len(table), -1)


@pytest.mark.parametrize(
    ("kernel", "reference"),
    [
        (GaussianKernel(beta=0.5), {}),
        (GaussianKernel(3, [0.5, 0.2, 0.3], [0.1, 0.3, 0]), {"engine": "reference"}),
        (QubitKernel(2, 3), {"engine": "reference"}),
    ],
)
def test_it_is_the_sum_over_pairs_of_tracks(kernel, reference):
    table = events(5)
    tracks, charges = table[..., 1:].reshape(-1, 3), table[..., 0]
    pairs = clone(kernel).set_params(**reference)(tracks).reshape(5, 4, 5, 4)
    expected = np.einsum("ai,aibj,bj->ab", charges, pairs, charges)
    np.testing.assert_allclose(SetKernel(kernel, None, slots=4)(rows(table)), expected, atol=2e-5)
    projected = SetKernel(kernel, landmarks=tracks, slots=4)
    np.testing.assert_allclose(projected(rows(table)), expected, atol=2e-3)


@settings(max_examples=10)
@given(st.integers(0, 99), st.sampled_from([None, 6]), st.sampled_from([None, 200]))
def test_it_is_semidefinite_odd_and_blind_to_order(seed, landmarks, shots):
    table = events(40, seed)
    base = GaussianKernel(beta=0.4, shots=shots, random_state=1)
    kernel = SetKernel(base, landmarks, slots=4).fitted(rows(table))
    assert np.linalg.eigvalsh(kernel(rows(table)).astype(float))[0] > -1e-4
    mirrored = table[:, ::-1] * [-1, 1, 1, 1]
    plain = kernel(rows(table).copy(), rows(table))
    np.testing.assert_allclose(kernel(rows(mirrored), rows(table)), -plain, atol=1e-4)


@pytest.mark.parametrize("landmarks", [None, 12])
def test_a_classifier_on_it_is_the_svm_of_its_gram_matrix_without_an_intercept(landmarks):
    table = events(150)
    X, y = rows(table), np.einsum("es,es->e", table[..., 0], table[..., 1]) > 0
    svm = KernelSVC(SetKernel(GaussianKernel(scale="auto"), landmarks, slots=4)).fit(X, y)
    expected = svm.kernel_(X, X[svm.support_]) @ svm.dual_coef_[0]
    np.testing.assert_allclose(svm.decision_function(X), expected, atol=2e-3)
    restored = pickle.loads(pickle.dumps(svm))
    np.testing.assert_array_equal(restored.decision_function(X), svm.decision_function(X))
    assert svm.score(X, y) > 0.85


def test_a_pipeline_on_sets_nears_the_best_possible_vote_and_is_odd():
    (X, y, best), half = toy_events(3000), 1500
    kernel = SetKernel(GaussianKernel(scale="trained"), landmarks=32)
    model = make_pipeline(TrackSets(), BoostedEnsemble(kernel, generations=1, vote="margin"))
    model.set_params(boostedensemble__kernel__kernel__beta=0.2).fit(X[:half], y[:half])
    vote = model.decision_function(X[half:])
    assert np.corrcoef(vote, best[half:])[0, 1] > 0.93
    np.testing.assert_allclose(
        model.decision_function(conjugate(X[half:].to_numpy())), -vote, atol=1e-3
    )


@pytest.mark.parametrize("kernel", [GaussianKernel(), QubitKernel(4, "auto")])
def test_a_trained_scale_finds_the_features_that_matter(kernel):
    X = np.random.default_rng(0).normal(size=(1600, 12)) * np.geomspace(0.1, 10, 12)
    y = X[:, 0] * X[:, 1] > 0
    trained = KernelSVC(clone(kernel).set_params(scale="trained"), C=10).fit(X[:600], y[:600])
    spread = X.std(axis=0)
    automatic = KernelSVC(clone(kernel).set_params(scale="auto"), C=10)
    automatic.fit(X[:600] / spread, y[:600])
    assert set(np.argsort(trained.kernel_.scale * spread)[-2:]) == {0, 1}
    assert trained.score(X[600:], y[600:]) > automatic.score(X[600:] / spread, y[600:]) + 0.03
    assert np.median(trained.kernel_(X[:300])) == pytest.approx(0.25, abs=0.04)
    assert trained.kernel.scale == "trained"


@pytest.mark.parametrize("scale", ["auto", "trained"])
@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_a_chosen_scale_takes_sorted_rows_of_three_classes_in_any_unit(scale, unit):
    X, y = load_iris(return_X_y=True)
    kernel = QubitKernel(4, 1, scale=scale).fitted(X * unit, y)
    assert np.median(kernel(X * unit)) == pytest.approx(0.25, abs=0.08)


def test_the_scale_of_mixed_states_does_not_follow_their_purity():
    def thermal(x):
        return np.append(x, 0 * x), 3 * np.eye(2 * len(x))

    X = np.random.default_rng(0).normal(size=(160, 3))
    gram = GaussianStateKernel(thermal, scale="auto").fitted(X)(X)
    assert np.median(gram) * 3**3 == pytest.approx(0.25, abs=0.05)


def test_a_coherent_state_gets_exactly_the_scales_that_were_learnt():
    X, wanted = np.random.default_rng(0).normal(size=(20, 3)), np.array([0.2, 0.5, 1.0])
    kernel = GaussianKernel(beta=[0.1, 2, 0.3], dtype="float64")
    kernel.scale = like_coherent(kernel, X, wanted)
    np.testing.assert_allclose(kernel(X), rbf_kernel(X * wanted, gamma=1), atol=1e-10)


def test_the_gradient_of_the_scales_is_that_of_the_loss():
    random = np.random.default_rng(0)
    shapes = {"scale": 3, "centre": (5, 3), "readout": 5, "bias": 1}
    values = {name: random.normal(0, 0.4, shape) for name, shape in shapes.items()}
    points, charge = random.normal(size=(12, 3)), random.choice([-1, 1], 12)
    event, label, weight = np.arange(12) // 3, np.array([1, -1, 1, 1]), random.uniform(size=4)

    def loss(at):
        scale = np.exp(at["scale"])
        each = rbf_kernel(points * scale, at["centre"] * scale, 1) @ at["readout"]
        return weight @ np.logaddexp(0, -label * (at["bias"] + np.bincount(event, charge * each)))

    for name, found in relevance._gradient(values, points, charge, event, label, weight).items():
        step = 1e-6 * random.normal(size=shapes[name])
        change = loss(values | {name: values[name] + step}) - loss(values)
        assert np.sum(found * step) == pytest.approx(change, rel=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: GaussianKernel(scale="auto")(X), "kernel.fitted"),
        (lambda X: GaussianKernel(scale="trained").fitted(X), "needs y"),
        (lambda X: GaussianKernel(scale=[1, 2])(X), "2 numbers, and there are 16"),
        (lambda X: GaussianKernel(scale="trained").fitted(X, X[:, 1] > 0, [1]), "sample_weight"),
        (lambda X: GaussianKernel(scale="auto").fitted(X, median=2), "between 0 and 1"),
        (lambda X: GaussianKernel(beta=[[1], [1, 2]])(X), "must be a number"),
        (lambda X: GaussianKernel(beta=[1, 2])(X), "beta has 2"),
        (lambda X: SetKernel(GaussianKernel(), slots=4)(X), "landmarks are chosen"),
        (lambda X: SetKernel(GaussianKernel(), None)(X), "TrackSets"),
    ],
)
def test_what_cannot_be_computed_is_refused(call, message):
    with pytest.raises(UserError, match=message):
        call(rows(events(8)))
