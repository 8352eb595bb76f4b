import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector, library
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Statevector
from scipy.stats import binom, chisquare

from quarkring import VQC, CircuitKernel, GaussianKernel, KernelSVC, QubitKernel, UserError
from quarkring.quantum.qubit.variational import VariationalCircuit
from quarkring.quantum.shots import sample


def by_qiskit(circuit, X):
    states = np.array([Statevector(circuit.assign_parameters(x)).data for x in X])
    return np.abs(states.conj() @ states.T) ** 2


def awkward():
    x, circuit = ParameterVector("x", 3), QuantumCircuit(11)
    circuit.h([10, 0, 4])
    circuit.u(x[0].sin() * x[1], 0.3, (x[2] ** 2 + 1).log(), 9)
    circuit.barrier()
    circuit.cry(x[1] / 3, 10, 2, ctrl_state=0)
    circuit.rzz(x[0] - x[2], 0, 9)
    circuit.cu(x[0], x[1], 0.2, x[2], 4, 10)
    circuit.swap(2, 4)
    circuit.mcp(x[2].exp(), [0, 10], 9)
    circuit.global_phase = x[0]
    return circuit


@pytest.mark.parametrize(
    "circuit",
    [
        library.zz_feature_map(10),
        library.z_feature_map(1),
        library.pauli_feature_map(4, paulis=["Y", "XZ", "ZYX"], insert_barriers=True),
        library.efficient_su2(3, reps=1),
        awkward(),
    ],
)
def test_qiskits_maps_agree_with_qiskit(circuit):
    X = 2 + np.random.default_rng(0).normal(0, 0.1, (5, circuit.num_parameters))
    expected = by_qiskit(circuit, X)
    assert 1e-3 < np.median(expected) < 0.999
    assert np.abs(CircuitKernel(circuit)(X) - expected).max() < 1e-5


@given(st.integers(1, 10), st.integers(0, 10**6))
def test_random_circuits_agree_with_qiskit(qubits, seed):
    rng, x = np.random.default_rng(seed), ParameterVector("x", 3)
    circuit = QuantumCircuit(qubits)
    for index, feature in enumerate(x):
        circuit.compose(random_circuit(qubits, 2, min(qubits, 3), seed=seed + index), inplace=True)
        circuit.rx(2 * feature + 1, int(rng.integers(qubits)))
    X = rng.normal(size=(3, 3))
    assert np.abs(CircuitKernel(circuit)(X) - by_qiskit(circuit, X)).max() < 1e-5


def test_a_circuit_that_changes_is_compiled_again_and_a_model_pickles():
    circuit, X = library.zz_feature_map(2), np.random.default_rng(0).normal(size=(20, 2))
    kernel = CircuitKernel(circuit)
    model = KernelSVC(kernel).fit(X, X[:, 0] > 0)
    expected = model.decision_function(X)
    circuit.ry(circuit.parameters[0], 1)
    assert np.abs(kernel(X) - by_qiskit(circuit, X)).max() < 1e-5
    assert np.array_equal(pickle.loads(pickle.dumps(model)).decision_function(X), expected)


def test_refusals_name_the_cause():
    X, measured, logarithm = -np.ones((2, 2)), library.zz_feature_map(2), QuantumCircuit(1)
    measured.measure_all()
    logarithm.rx(Parameter("a").log() + Parameter("b"), 0)
    for circuit, message in [
        (measured, "has measurements"),
        (library.zz_feature_map(3), "3 parameters and the data has 2 features"),
        (QuantumCircuit(2), "no parameters"),
        (library.z_feature_map(30), "at most 20"),
        (logarithm, "undefined"),
        (library.zz_feature_map, "not function"),
    ]:
        with pytest.raises(UserError, match=message):
            CircuitKernel(circuit)(X)
    with pytest.raises(UserError, match=r"ansatz has 3 qubits.*needs 2"):
        VQC(ansatz=library.real_amplitudes(3)).fit(X, [0, 1])


def test_an_ansatz_with_shared_and_computed_angles_has_exact_gradients():
    x, ansatz = ParameterVector("x", 2), QuantumCircuit(3)
    ansatz.ry(x[0], range(3))
    ansatz.crx(x[0] * x[1], 2, 0)
    ansatz.rxx(x[1].cos(), 0, 1)
    model, weights = VariationalCircuit(3, 1, "angle", ansatz), np.array([0.7, -1.1])
    X = np.random.default_rng(0).normal(size=(4, 3))
    fast, aer = (model.batch(X, engine).gradients(weights) for engine in ("fast", "reference"))
    assert np.abs(aer[1]).max(axis=0).min() > 0.05
    assert np.abs(np.column_stack(fast) - np.column_stack(aer)).max() < 1e-5


def test_an_ansatz_borrows_no_qubit_that_holds_a_feature():
    ansatz, x = QuantumCircuit(5), np.array([0.3, 2, 2.5, 1.8, 1.2])
    ansatz.ry(Parameter("w"), 0)
    ansatz.mcx([1, 2, 3], 0)
    ansatz.append(library.RYGate(0.4).control(2, annotated=True), [4, 1, 0])
    model = VariationalCircuit(5, 1, "angle", ansatz)
    circuit = model.encoder.assign_parameters(x).compose(ansatz.assign_parameters([0.3]))
    found = model.batch(x[None], "fast").probabilities(np.array([0.3]))
    assert found == pytest.approx(Statevector(circuit).probabilities([0])[1], abs=1e-5)


def test_a_vqc_learns_with_qiskits_ansatz():
    X = np.random.default_rng(0).uniform(-1.5, 1.5, (200, 2))
    vqc = VQC(ansatz=library.efficient_su2(2), optimizer="lbfgs", random_state=0)
    assert vqc.fit(X, X[:, 1] > 0.3).score(X, X[:, 1] > 0.3) > 0.93
    assert len(vqc.weights_) == 16


@pytest.mark.parametrize(("shots", "p"), [(1, 0.3), (10, 0.01), (10, 0.97), (1024, 0.25)])
def test_draws_follow_the_binomial_distribution(shots, p):
    counts = np.rint(sample(np.full(50_000, p), shots, np.arange(50_000, dtype=np.uint64)) * shots)
    expected = binom.pmf(range(shots + 1), shots, p) * len(counts)
    found, common = np.bincount(counts.astype(int), minlength=shots + 1), expected > 10
    assert chisquare(found[common], expected[common], sum_check=False).pvalue > 0.001
    assert sample(np.array([0.0, 1.0]), shots, np.arange(2, dtype=np.uint64)).tolist() == [0, 1]


@pytest.mark.parametrize(
    "kernel", [GaussianKernel(2, 0.4), QubitKernel(2, 2), CircuitKernel(library.zz_feature_map(3))]
)
def test_shots_sample_each_overlap_and_the_gram_matrix_is_repaired(kernel):
    X = np.random.default_rng(0).normal(size=(150, 3))
    exact = kernel(X)
    kernel.set_params(shots=200, random_state=1)
    measured, gram = kernel(X, X.copy()), kernel(X)
    assert measured * 200 == pytest.approx(np.rint(measured * 200))
    middling = (exact > 0.05) & (exact < 0.95)
    pulls = (measured - exact)[middling] / np.sqrt(exact * (1 - exact) / 200)[middling]
    assert [pulls.mean(), pulls.std()] == pytest.approx([0, 1], abs=0.05)
    assert np.linalg.eigvalsh(measured)[0] < -0.1
    assert np.linalg.eigvalsh(gram)[0] > -1e-10
    assert np.array_equal(gram, gram.T)
    assert np.linalg.norm(gram - exact) < np.linalg.norm(measured - exact)
    assert not np.array_equal(kernel.set_params(random_state=2)(X), gram)


@pytest.mark.parametrize("name", ["rx", "u", "h"])
def test_a_sub_circuit_is_not_taken_for_the_gate_that_shares_its_name(name):
    inner, outer, circuit = QuantumCircuit(1, name=name), QuantumCircuit(1), QuantumCircuit(1)
    inner.ry(2 * Parameter("a"), 0)
    outer.append(inner.to_gate(), [0])
    circuit.append(outer.to_instruction(), [0])
    assert CircuitKernel(circuit)([[0]], [[1]]).item() == pytest.approx(np.cos(1) ** 2, abs=1e-6)
