import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification, make_moons
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from quarkring import BoostedEnsemble, GaussianKernel, KernelSVC, QubitKernel
from quarkring.learn.ensemble import solver as solver_module
from quarkring.learn.ensemble.boosting import boost
from quarkring.learn.ensemble.solver import Solver

KERNEL, GAMMA = GaussianKernel(beta=0.25), 0.0625


def problem(rows, seed=0):
    X, y = make_classification(rows + 200, 8, n_informative=5, flip_y=0.2, random_state=seed)
    return X[:rows], 2 * y[:rows] - 1, X[rows:]


@pytest.mark.parametrize(("rows", "C"), [(30, 1), (400, 0.01), (1500, 1), (1500, 50)])
@pytest.mark.parametrize("weighted", [False, True])
def test_agrees_with_libsvm(rows, C, weighted):
    X, y, new = problem(rows)
    weight = np.random.default_rng(0).exponential(size=rows) if weighted else None
    ours = KernelSVC(KERNEL, C, tol=1e-4).fit(X, y, weight)
    theirs = SVC(C=C, gamma=GAMMA, tol=1e-4).fit(X, y, weight)
    assert ours.decision_function(new) == pytest.approx(theirs.decision_function(new), abs=3e-3)
    assert len(np.setxor1d(ours.support_, theirs.support_)) <= 0.01 * rows


@pytest.mark.parametrize("kernel", [GaussianKernel(), GaussianKernel(2), QubitKernel(2, 2)])
def test_a_huge_c_does_not_magnify_rounding(kernel):
    X, y = make_moons(200, noise=0.35, random_state=0)
    X = X / 4
    model = KernelSVC(kernel, C=1e6).fit(X, y)
    alone = [model.decision_function([x])[0] for x in X[:30]]
    assert np.linalg.norm(model.dual_coef_) > 1e6
    assert alone == pytest.approx(model.decision_function(X)[:30], abs=1e-3)
    assert model.score(X, y) > 0.8


def test_every_form_of_kernel_gives_one_answer():
    X, y, new = problem(700)
    expected = KernelSVC(KERNEL).fit(X, y).decision_function(new)
    gram = KERNEL(X)
    precomputed = KernelSVC("precomputed").fit(gram, y).decision_function(KERNEL(new, X))
    function = KernelSVC(lambda a, b: rbf_kernel(a, b, GAMMA)).fit(X, y).decision_function(new)
    assert precomputed == pytest.approx(expected, abs=1e-4)
    assert function == pytest.approx(expected, abs=5e-3)
    assert np.array_equal(gram, KERNEL(X))


@given(st.integers(2, 700), st.integers(1, 6), st.floats(1e-3, 300), st.integers(0, 2**31))
def test_warm_starts_meet_the_optimality_conditions(rows, features, C, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features)).round(1)  # with duplicates
    y = np.where(X[:, 0] + rng.normal(size=rows) > 0, 1, -1)
    gram, box = GaussianKernel(beta=0.7)(X), C * rng.integers(0, 3, rows)
    solver = Solver(gram, y)
    for growth in (1, rng.uniform(1, 4, rows)):
        box = box * growth
        solver.solve(box)
        decision = gram.astype(float) @ solver.beta + solver.intercept
        alpha, margin = y * solver.beta, y * decision
        assert solver.decision == pytest.approx(decision, abs=1e-6)
        assert np.all((alpha >= 0) & (alpha <= box))
        assert solver.beta.sum() == pytest.approx(0, abs=1e-7)
        assert np.all(margin[alpha < box] > 1 - 1.1e-3)
        assert np.all(margin[alpha > 0] < 1 + 1.1e-3)


def test_setting_variables_aside_changes_neither_the_answer_nor_the_callers_matrix(monkeypatch):
    monkeypatch.setattr(solver_module, "working_set_size", lambda _: 64)
    X, y, new = problem(1200)
    gram = KERNEL(X)
    solver = Solver(gram, y, 1e-4)
    for C in (5, 50):
        solver.solve(np.full(len(y), C))
    assert not np.array_equal(solver._event, np.arange(len(y)))
    assert np.array_equal(gram, KERNEL(X))
    assert solver.decision == pytest.approx(gram.astype(float) @ solver.beta + solver.intercept)
    expected = SVC(C=50, gamma=GAMMA, tol=1e-4).fit(X, y).decision_function(new)
    assert KERNEL(new, X) @ solver.beta + solver.intercept == pytest.approx(expected, abs=3e-3)


def test_boosting_is_adaboost_on_libsvm_with_weights_never_renormalised():
    X, y, new = problem(300, seed=1)
    weight, alphas, decisions = np.ones(300), [], []
    for _ in range(4):
        svm = SVC(gamma=GAMMA, tol=1e-5).fit(X, y, weight)
        wrong = svm.predict(X) != y
        error = weight[wrong].sum() / weight.sum()
        alphas.append(np.log((1 - error) / error))
        decisions.append(svm.predict(new))
        weight[wrong] *= (1 - error) / error
    ensemble = BoostedEnsemble(KERNEL, generations=4).fit(X, y)
    assert ensemble.members_[0].alphas == pytest.approx(alphas, rel=1e-6)
    vote = np.average(decisions, axis=0, weights=alphas)
    assert np.mean(np.abs(ensemble.decision_function(new) - vote) < 1e-6) >= 0.99


def test_a_member_stops_when_it_is_perfect_or_no_better_than_chance():
    y, rows = np.array([1, -1] * 5), np.zeros((10, 1))
    perfect = boost(np.eye(10), rows, y, np.ones(10), 3, 1.0)
    assert perfect.alphas == pytest.approx([np.log(19), 0, 0])
    assert not boost(np.ones((10, 10)), rows, y, np.ones(10), 3, 1.0).alphas.any()


def test_members_share_out_sorted_rows():
    X, y, _ = problem(90)
    order = np.argsort(y)
    ensemble = BoostedEnsemble(KERNEL, 3, 2, C=0.5).fit(X[order], np.where(y > 0, "b", "a")[order])
    support = np.vstack([member.support for member in ensemble.members_])
    assert len(np.unique(support, axis=0)) == len(support)
    assert all(member.coefficients.any() for member in ensemble.members_)
    assert ensemble.score(X, np.where(y > 0, "b", "a")) > 0.7


def test_a_member_with_one_class_votes_for_it():
    X = np.arange(12.0)[:, None]
    ensemble = BoostedEnsemble(KERNEL, members=3, generations=2).fit(X, X[:, 0] == 0)
    lonely = [member for member in ensemble.members_ if not len(member.support)]
    assert [member.intercepts[0] for member in lonely] == [-1, -1]
    assert not ensemble.predict(X).any()
