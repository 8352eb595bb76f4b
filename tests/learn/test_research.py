"""Kernels in the rest of scikit-learn, more classes, re-uploading, reports and sampler jobs."""

import threading
import time

import numpy as np
import pandas as pd
import pytest
from qiskit.circuit import Parameter, ParameterVector, QuantumCircuit
from qiskit.circuit.library import real_amplitudes
from qiskit.primitives import StatevectorSampler
from qiskit.quantum_info import Statevector
from scipy.linalg import sqrtm
from sklearn.datasets import load_iris
from sklearn.decomposition import KernelPCA
from sklearn.exceptions import NotFittedError
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from quarkring import (
    VQC,
    BoostedEnsemble,
    CircuitKernel,
    GaussianKernel,
    KernelSVC,
    QubitKernel,
    SetKernel,
    UserError,
    kernel_report,
)
from quarkring.fast.threads import parallel_map
from quarkring.learn.baselines.svm.tuning import WIDTHS, tuned_rbf
from quarkring.learn.kernel_report import geometric_difference
from quarkring.quantum import sampler_jobs
from quarkring.tagging.classification import classification_scores

IRIS, SPECIES = load_iris(return_X_y=True)
X = np.random.default_rng(0).normal(size=(24, 2))
Y = X[:, 0] * X[:, 1] > 0


@pytest.mark.parametrize("kernel", [GaussianKernel(), GaussianKernel(3, 0.4), QubitKernel(2, 2)])
def test_kernels_work_where_scikit_learn_asks_pair_by_pair(kernel):
    gram = kernel.set_params(dtype="float64")(X)
    assert gram.dtype == np.float64
    assert np.linalg.eigvalsh(gram)[0] > -1e-12
    ridge = KernelRidge(kernel="precomputed").fit(gram, 1.0 * Y).predict(gram)
    found = KernelRidge(kernel=kernel).fit(X, 1.0 * Y).predict(X)
    np.testing.assert_allclose(found, ridge, atol=1e-9)
    kernel.set_params(dtype="float32")
    expected = KernelPCA(2, kernel="precomputed").fit(gram).eigenvalues_
    np.testing.assert_allclose(KernelPCA(2, kernel=kernel).fit(X).eigenvalues_, expected, rtol=1e-4)
    features = Nystroem(kernel, n_components=len(X)).fit_transform(X)
    np.testing.assert_allclose(features @ features.T, gram, atol=1e-3)


def test_a_changed_kernel_forgets_the_states_of_single_rows():
    kernel = GaussianKernel()
    kernel(X[0], X[1])
    assert kernel.set_params(beta=1)(X[0], X[1]) == pytest.approx(rbf_kernel(X, gamma=1)[0, 1])


def test_so_does_one_whose_circuit_or_inner_kernel_changes_in_place():
    circuit, events = reuploading()["feature_map"], np.insert(X[:2], 0, 1, axis=1)
    inner = CircuitKernel(circuit)
    for change in (lambda: None, lambda: circuit.rx(circuit.parameters[0], 0)):
        change()
        assert inner(X[0], X[1]) == pytest.approx(inner(X[:2])[0, 1], abs=1e-5)
    sets = SetKernel(inner, landmarks=X[:2], slots=1)
    for change in (lambda: None, lambda: inner.set_params(scale=2)):
        change()
        assert sets(events[0], events[1]) == pytest.approx(inner(X[:2])[0, 1], abs=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SetKernel("rbf"), "one of our kernels"),
        (lambda: kernel_report("rbf", X, Y), "a function of two arrays"),
        (lambda: kernel_report(lambda a, b: np.nan, X, Y), "finite number for each pair"),
        (lambda: kernel_report(GaussianKernel(), X, X[:, 0]), "continuous"),
        (lambda: KernelSVC(GaussianKernel()).fit(IRIS, SPECIES, SPECIES > 1), "weights of 0"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(UserError, match=message):
        call()


def test_a_new_fit_keeps_nothing_of_the_old_one():
    svm = KernelSVC(GaussianKernel()).fit(X, Y)
    assert not hasattr(svm.fit(IRIS, SPECIES), "support_")
    with pytest.raises(UserError):
        svm.set_params(kernel__beta=[1]).fit(X, Y)
    with pytest.raises(NotFittedError):
        svm.predict(X)


def test_three_classes_are_told_apart_as_libsvm_does():
    names, weight = np.array(["a", "b", "c"])[SPECIES], 1.0 + SPECIES
    ours = KernelSVC(GaussianKernel(beta=0.5)).fit(IRIS, names, weight)
    theirs = SVC(gamma=0.25).fit(IRIS, names, weight)
    np.testing.assert_allclose(
        ours.decision_function(IRIS), theirs.decision_function(IRIS), atol=0.01
    )
    ensemble = BoostedEnsemble(GaussianKernel(scale="auto"), members=2, generations=3)
    for model in (ensemble, OneVsRestClassifier(ensemble)):
        assert model.fit(IRIS, names).score(IRIS, names) > 0.93


def test_staged_votes_are_those_of_fewer_generations():
    few, many = (BoostedEnsemble(GaussianKernel(beta=0.3), 2, g).fit(X, Y) for g in (2, 4))
    np.testing.assert_allclose(many.staged_decision_function(X)[1], few.decision_function(X))


def reuploading():
    x, theta = ParameterVector("x", 2), ParameterVector("θ", 3)
    feature_map, ansatz = QuantumCircuit(1), QuantumCircuit(1)
    feature_map.ry(x[0], 0)
    feature_map.rz(x[1], 0)
    ansatz.ry(theta[0], 0)
    ansatz.rz(theta[1] * 2, 0)
    ansatz.ry(x[1], 0)
    ansatz.rx(theta[2], 0)
    return {"feature_map": feature_map, "ansatz": ansatz}


def test_the_features_in_an_ansatz_are_not_trained():
    own = reuploading()
    vqc = VQC(**own, shots=None, readout="raw", optimizer="lbfgs", max_iter=5).fit(X, Y)
    assert len(vqc.weights_) == 3
    whole = own["feature_map"].compose(own["ansatz"])
    expected = [
        Statevector(whole.assign_parameters([*x, *vqc.weights_])).probabilities() for x in X
    ]
    np.testing.assert_allclose(vqc.predict_proba(X), expected, atol=1e-5)
    np.testing.assert_allclose(
        Statevector(vqc.circuit(X[0])).probabilities(), expected[0], atol=1e-6
    )
    with pytest.raises(UserError, match="also give a feature_map"):
        VQC(ansatz=own["ansatz"]).fit(X[:, :1], Y)
    with pytest.raises(UserError, match="Trained parameters go in the ansatz"):
        VQC(feature_map=whole).fit(X, Y)


@pytest.mark.parametrize("name", ["θ", "x"])
def test_a_vector_that_is_part_features_and_part_weights_is_refused(name):
    feature_map, ansatz = (real_amplitudes(1, reps=n, parameter_prefix=name) for n in (1, 3))
    with pytest.raises(UserError, match="different names"):
        VQC(feature_map=feature_map, ansatz=ansatz).fit(X, Y)


def test_an_angle_may_be_a_weight_times_a_feature():
    own = reuploading()
    own["ansatz"].ry(Parameter("w") * own["feature_map"].parameters[0] + Parameter("b"), 0)
    vqc = VQC(**own, shots=None, optimizer="lbfgs", max_iter=5).fit(X, Y)
    weights = np.linspace(0.3, 2, 5)
    fast, aer = (vqc.model_.batch(X[:3], name).gradients(weights) for name in ("fast", "reference"))
    for ours, theirs in zip(fast, aer, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize("noise", [None, "lima"])
def test_reuploading_layers_agree_with_aer(noise):
    vqc = VQC(2, reupload=True, noise=noise, max_iter=15).fit(X, Y)
    weights = np.linspace(0, 2, len(vqc.weights_))
    fast, aer = (vqc.model_.batch(X[:3], name).gradients(weights) for name in ("fast", "reference"))
    for ours, theirs in zip(fast, aer, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
    assert vqc.circuit(X[0]).count_ops()["rx"] == 4


def test_a_noisy_diagonal_is_measured():
    kernel = QubitKernel(2, 2, noise="lima")
    measured = kernel(X, X.copy()).diagonal()
    assert measured.max() < 0.97
    np.testing.assert_allclose(kernel(X).diagonal(), measured, atol=0.01)


class FailingSampler(StatevectorSampler):
    def __init__(self):
        super().__init__(seed=1)
        self.executions, self.fails_at = [], 3

    def run(self, pubs, shots):
        if len(self.executions) == self.fails_at:
            self.fails_at = None
            raise RuntimeError("The job has failed.")
        self.executions.append(len(pubs[0][1]) * shots)
        return super().run(pubs, shots=shots)


def test_sampler_jobs_are_split_and_survive_a_failure(monkeypatch):
    monkeypatch.setattr(sampler_jobs, "MOST_EXECUTIONS", 1000)
    svm = KernelSVC(QubitKernel(2, 2, shots=100, sampler=(sampler := FailingSampler())))
    with pytest.raises(RuntimeError, match="has failed"):
        svm.fit(X[:10], Y[:10])
    svm.fit(X[:10], Y[:10])
    assert max(sampler.executions) < 1000
    assert sum(sampler.executions) == 55 * 100
    svm.fit(X[:10], Y[:10])
    assert sum(sampler.executions) == 2 * 55 * 100


def test_an_unseeded_vqc_resumes_after_a_failure():
    vqc = VQC(1, max_iter=10, shots=10, sampler=(sampler := FailingSampler()))
    with pytest.raises(RuntimeError, match="has failed"):
        vqc.fit(X[:4, :1], [0, 1, 0, 1])
    assert vqc.fit(X[:4, :1], [0, 1, 0, 1]).n_evaluations_ + 1 == len(sampler.executions)


def test_work_in_other_threads_finishes_before_a_failure_is_raised():
    started, finished = threading.Event(), []

    def work(piece):
        if not piece:
            started.wait(5)
            raise RuntimeError("The job has failed.")
        started.set()
        time.sleep(0.05)
        finished.append(piece)

    with pytest.raises(RuntimeError, match="has failed"):
        parallel_map(work, [0, 1], threads=2)
    assert finished == [1]


def test_landmarks_allow_for_a_samplers_own_number_of_shots():
    def gram(shots):
        kernel = QubitKernel(1, 2, shots=shots, sampler=StatevectorSampler(default_shots=9, seed=1))
        return SetKernel(kernel, X[:6], slots=1)(np.insert(X[:2], 0, 1, axis=1))

    np.testing.assert_array_equal(gram(None), gram(9))


@pytest.mark.parametrize("classifier", [KernelSVC, BoostedEnsemble])
def test_a_sampler_measures_each_track_against_each_landmark_once(classifier):
    tracks = QubitKernel(1, 2, shots=100, sampler=(sampler := FailingSampler()))
    events = np.insert(X[:10], 0, 1, axis=1)
    model = classifier(SetKernel(tracks, X[:3], slots=1)).fit(events, Y[:10])
    assert sum(sampler.executions) == 10 * 3 * 100
    model.decision_function(np.tile(events, (13, 1)))
    assert sum(sampler.executions) == (10 + 130) * 3 * 100


def test_the_report_knows_an_rbf_kernel_and_a_concentrated_one():
    report = kernel_report(GaussianKernel(scale="auto"), IRIS, SPECIES)
    assert report.geometric_difference < 1.2
    assert 0.5 < report.alignment <= report.rbf_alignment + 0.01
    flat = kernel_report(lambda a, b: np.eye(len(a)), IRIS, SPECIES)
    assert (flat.spread, flat.effective_dimension) == (0, pytest.approx(150))
    assert flat.alignment == pytest.approx(np.sqrt(2 / 149))


def test_the_geometric_difference_follows_its_definition():
    gram, classical = rbf_kernel(X, gamma=3), rbf_kernel(X, gamma=1)
    inverse = np.linalg.inv(classical + 0.01 * np.eye(len(X)))
    half = sqrtm(gram) @ sqrtm(classical) @ inverse
    assert geometric_difference(gram, classical) == pytest.approx(np.linalg.norm(half, 2), rel=1e-5)


def test_the_rbf_baseline_is_tuned_on_the_rows_that_have_weight():
    x, heavy = np.random.default_rng(0).uniform(-2, 2, 600), np.arange(600) % 4 == 0
    label = np.sign(np.where(heavy, np.sin(6 * x), x))
    gamma, _ = tuned_rbf(x[:, None], label, np.where(heavy, 1, 1e-4), None, 3)
    assert gamma == pytest.approx(max(WIDTHS) / (2 * x.var()))


def test_accuracy_and_auc_are_scikit_learns_and_their_errors_cover():
    random, found = np.random.default_rng(0), []
    for _ in range(150):
        label, weight = random.choice([-1, 1], 300, p=[0.7, 0.3]), random.uniform(0.5, 2, 300)
        vote = np.round(random.normal(0.5 * label))
        tags = {"flavour": label, "vote": vote, "qr": vote, "weight": weight, "event": range(300)}
        found.append(classification_scores(pd.DataFrame(tags)))
    assert found[-1]["auc"] == pytest.approx(roc_auc_score(label, vote, sample_weight=weight))
    expected = accuracy_score(label > 0, vote > 0, sample_weight=weight)
    assert found[-1]["accuracy"] == pytest.approx(expected)
    table = pd.DataFrame(found)
    for name in ("auc", "accuracy"):
        assert table[name].std() / table[f"{name}_err"].mean() == pytest.approx(1, abs=0.2)


def test_a_perfect_auc_on_three_rare_rows_is_uncertain():
    label = np.where(np.arange(100) < 3, 1, -1)
    tags = {"flavour": label, "vote": label, "qr": label, "weight": 1.0, "event": range(100)}
    assert classification_scores(pd.DataFrame(tags))["auc_err"] == pytest.approx(1 / 6)
