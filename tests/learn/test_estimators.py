"""The classifiers on their own, as scikit-learn's users meet them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from quarkring import VQC, BoostedEnsemble, GaussianKernel, KernelSVC, QubitKernel

SVM = KernelSVC(GaussianKernel(beta=0.5))
ENSEMBLE = BoostedEnsemble(GaussianKernel(beta=0.5), members=2, generations=3)
CIRCUIT = VQC(2, "angle", "lbfgs", max_iter=25, random_state=0)


def exceptions(estimator):
    reason = {
        KernelSVC: "the solver stops at a gap of 1e-3 and the check wants 1e-7, as for SVC",
        BoostedEnsemble: "repeated rows go to different members",
        VQC: "each repeated row is measured with shots of its own",
    }[type(estimator)]
    failing = {"check_sample_weight_equivalence_on_dense_data": reason}
    if estimator is SVM:
        failing["check_methods_subset_invariance"] = "kernels are float32"
    return failing


@parametrize_with_checks(
    [SVM, KernelSVC("precomputed"), ENSEMBLE, CIRCUIT], expected_failed_checks=exceptions
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (KernelSVC(GaussianKernel(2)), {"kernelsvc__kernel__beta": [1e-3, 1.0]}),
        (BoostedEnsemble(QubitKernel(4, 2), 2, 2), {"boostedensemble__C": [1e-6, 1.0]}),
        (VQC(2, optimizer="lbfgs", random_state=0), {"vqc__max_iter": [1, 40]}),
    ],
)
def test_a_grid_search_over_a_pipeline_finds_the_better_setting(estimator, grid):
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(StandardScaler(), PCA(4), MinMaxScaler((0, 3)), estimator)
    search = GridSearchCV(pipeline, grid, cv=2).fit(X, y.map({0: "malignant", 1: "benign"}))
    assert search.best_index_ == 1
    assert search.best_score_ > 0.9


@pytest.mark.parametrize("estimator", [SVM, ENSEMBLE, CIRCUIT])
def test_forms_of_input_give_one_answer(estimator):
    X = np.random.default_rng(0).normal(size=(60, 4)).astype(np.float32)
    X[:, 3], X[40:] = 1, X[:20]  # a constant feature, and duplicate rows
    y = X[:, 0] > 0
    fitted = clone(estimator).fit(X, y)
    expected = fitted.decision_function(X)
    frame = pd.DataFrame(X, columns=list("abcd"))
    assert np.array_equal(clone(estimator).fit(frame, y).decision_function(frame), expected)
    assert fitted.decision_function(X.astype(float)) == pytest.approx(expected, abs=1e-5)
    assert fitted.decision_function(X[5:6]) == pytest.approx(expected[5:6], abs=1e-5)
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).decision_function(X), expected)
    assert fitted.score(X, y) > 0.85
