import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import Statevector

from quarkring import QubitKernel, UserError


@pytest.mark.parametrize(
    ("qubits", "layers", "features", "size"),
    [(10, 52, 130, 0.1), (1, 4, 3, 1), (2, 3, 5, 1), (3, 5, 7, 1e6), (13, 2, 20, 0.3)],
)
def test_agrees_with_qiskit(qubits, layers, features, size):
    X = np.random.default_rng(0).normal(size=(3, features)) * size
    kernel = QubitKernel(qubits, layers, seed=3)
    states = np.array([Statevector(kernel.circuit(x)).data for x in X])
    expected = np.abs(states.conj() @ states.T) ** 2
    assert np.abs(kernel.states(X) - states).max() < 2e-6
    assert np.abs(kernel(X) - expected).max() < 1e-5
    assert (
        np.abs(QubitKernel(qubits, layers, 3, "reference")(X[:1], X[1:]) - expected[:1, 1:]).max()
        < 1e-12
    )


def test_the_circuit_is_the_papers():
    circuit = QubitKernel(3, 2).circuit([0.1, 0.2, 0.3, 0.4])
    gates = [
        (g.name, [circuit.find_bit(q).index for q in g.qubits], g.params) for g in circuit.data
    ]
    layer = [(name, [i]) for i in range(3) for name in ("h", "rz", "ry")]
    layer += [("crx", [0, 1]), ("crx", [1, 2]), ("crx", [2, 0])]
    assert [gate[:2] for gate in gates] == 2 * layer
    assert [gate[2][0] for gate in gates if gate[0] == "rz"] == [0.1, 0.2, 0.3, 0.4, 0.1, 0.2]


def test_one_qubit_and_one_layer_give_a_squared_cosine():
    x = np.linspace(-4, 4, 37)
    expected = np.cos((x[:, None] - x) / 2) ** 2
    assert np.abs(QubitKernel(1, 1)(x[:, None]) - expected).max() < 1e-6


@given(st.integers(1, 70), st.integers(1, 6), st.integers(0, 3), st.integers(0))
def test_a_state_does_not_depend_on_its_company(rows, qubits, layers, seed):
    X = np.random.default_rng(seed).normal(size=(rows, qubits))
    kernel = QubitKernel(qubits, layers + 1)
    assert np.array_equal(kernel.states(X)[-1], kernel.states(X[-1:])[0])
    assert np.linalg.norm(kernel.states(X), axis=1) == pytest.approx(1, abs=1e-6)


def test_the_seed_draws_the_fixed_angles():
    X = np.random.default_rng(0).normal(size=(5, 6))
    assert np.abs(QubitKernel(3, 4, seed=1)(X) - QubitKernel(3, 4, seed=2)(X)).max() > 0.05


def test_circuits_too_short_or_too_wide_are_refused():
    with pytest.raises(UserError, match="only 120 of the 130 features; use at least 13 layers"):
        QubitKernel(10, 12)(np.zeros((1, 130)))
    with pytest.raises(UserError, match="at most 20"):
        QubitKernel(40, 1)(np.zeros((1, 4)))


def test_importing_aer_does_not_cost_the_engines_their_threads():
    code = (
        "import qiskit_aer; from quarkring.fast.threads import thread_count; print(thread_count())"
    )
    environment = os.environ | {"OMP_NUM_THREADS": "2", "PYTHONPATH": os.pathsep.join(sys.path)}
    found = subprocess.check_output([sys.executable, "-c", code], env=environment)
    assert int(found) == min(2, os.cpu_count())
