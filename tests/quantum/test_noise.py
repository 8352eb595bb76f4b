import numpy as np
import pytest
from qiskit.circuit import library
from qiskit.primitives import StatevectorSampler
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_aer.primitives import SamplerV2

from quarkring import VQC, CircuitKernel, QubitKernel, UserError
from quarkring.quantum.noise.devices import find_device, snapshot_record
from quarkring.quantum.qubit.variational import VariationalCircuit

ROWS = np.random.default_rng(0).uniform(-1.5, 1.5, (6, 4))
OTHER_BASIS = GenericBackendV2(5, ["rx", "ry", "rz", "rzz"], coupling_map=None, seed=1)


def weights_of(model):
    return np.random.default_rng(1).normal(0, 0.4, len(model.weights))


@pytest.mark.parametrize("noise", ["lima", "belem", "lagos", OTHER_BASIS])
@pytest.mark.parametrize("encoding", ["angle", "amplitude"])
def test_the_classifier_agrees_with_aers_density_matrix(noise, encoding):
    model = VariationalCircuit(4, 3, encoding, noise=noise)
    fast, aer = (
        model.batch(ROWS, e).probabilities(weights_of(model)) for e in ("fast", "reference")
    )
    ideal = VariationalCircuit(4, 3, encoding).batch(ROWS, "fast").probabilities(weights_of(model))
    assert np.abs(fast - aer).max() < 1e-7
    assert 1e-3 < np.abs(fast - ideal).max() < (0.15 if isinstance(noise, str) else 0.5)


@pytest.mark.parametrize("noise", ["lima", "lagos"])
def test_the_classifier_agrees_with_aers_own_shots_and_readout(noise):
    model, shots = VariationalCircuit(4, 2, "angle", noise=noise), 100_000
    experiment, weights = model.experiment, weights_of(model)
    values = dict(zip(experiment.second, weights, strict=True))
    circuits = [
        experiment.circuit.assign_parameters(
            values | dict(zip(experiment.first, x, strict=True)), strict=False
        )
        for x in ROWS
    ]
    aer = AerSimulator.from_backend(find_device(noise), method="density_matrix", seed_simulator=0)
    counts = aer.run(circuits, shots=shots).result().get_counts()
    measured = np.array([count["1"] for count in counts]) / shots
    assert (
        np.abs(model.batch(ROWS, "fast").probabilities(weights) - measured).max() < 2 / shots**0.5
    )


def test_lagos_is_read_on_one_of_its_good_qubits():
    device, experiment = (
        find_device("lagos"),
        VariationalCircuit(4, 3, "angle", noise="lagos").experiment,
    )
    errors = [device.target["measure"][(qubit,)].error for qubit in range(7)]
    assert max(errors) > 0.4
    assert errors[experiment.measured[0]] < 0.05
    assert snapshot_record("lagos")["calibrated"].startswith("2024")


def test_noisy_gradients_agree_with_parameter_shift():
    model = VariationalCircuit(2, 1, "angle", noise="belem")
    fast, aer = (
        model.batch(ROWS[:2, :2], e).gradients(weights_of(model))[1] for e in ("fast", "reference")
    )
    assert np.abs(aer).max() > 0.05
    assert np.abs(fast - aer).max() < 1e-7


def test_a_classifier_trains_and_predicts_under_noise():
    X = np.random.default_rng(0).uniform(-1.5, 1.5, (150, 2))
    y = np.hypot(*X.T) < 1.15
    noisy, ideal = (
        VQC(max_iter=200, noise=noise, random_state=0).fit(X, y) for noise in ("lima", None)
    )
    assert noisy.score(X, y) > 0.85
    assert noisy.loss_curve_[0] != ideal.loss_curve_[0]


@pytest.mark.parametrize("kernel", [CircuitKernel(library.zz_feature_map(4)), QubitKernel(3, 2)])
def test_noisy_kernels_agree_with_aer(kernel):
    kernel.set_params(noise="belem")
    fast = kernel(ROWS[:3], ROWS)
    assert np.linalg.eigvalsh(kernel(ROWS))[0] > -1e-12
    assert np.abs(fast - kernel.set_params(engine="reference")(ROWS[:3], ROWS)).max() < 1e-7
    assert np.all((fast.diagonal() > 0.1) & (fast.diagonal() < 0.9))


@pytest.mark.parametrize("sampler", [SamplerV2(seed=0), StatevectorSampler(seed=0)])
def test_a_sampler_measures_the_kernel(sampler):
    circuit, X = library.zz_feature_map(2), ROWS[:4, :2]
    kernel, exact = CircuitKernel(circuit, shots=4000, sampler=sampler), CircuitKernel(circuit)(X)
    assert 0 < np.abs(kernel(X) - exact).max() < 0.03
    assert np.abs(kernel(X[:1], X) - exact[:1]).max() < 0.03


def test_a_devices_sampler_gives_the_noisy_engines_kernel():
    circuit, X = library.zz_feature_map(3), ROWS[:2, :3]
    sampler = SamplerV2.from_backend(find_device("lima"), seed=0)
    measured = CircuitKernel(circuit, shots=10_000, sampler=sampler)(X, X.copy())
    assert np.abs(measured - CircuitKernel(circuit, noise="lima")(X, X.copy())).max() < 0.02


def test_a_sampler_runs_the_classifier():
    X, y = ROWS[:, :2], ROWS[:, 1] > 0
    vqc = VQC(1, max_iter=8, shots=4000, readout="raw", sampler=SamplerV2(seed=0)).fit(X, y)
    exact = VariationalCircuit(2, 1, "angle").batch(X, "fast").probabilities(vqc.weights_)
    assert 0 < np.abs(vqc.predict_proba(X)[:, 1] - exact).max() < 0.03


def test_circuits_that_do_not_fit_are_refused():
    X, y = np.ones((2, 12)), [0, 1]
    with pytest.raises(UserError, match=r"12 qubits and \w+ has 5"):
        VQC(noise="lima").fit(X, y)
    with pytest.raises(UserError, match="at most 8"):
        VQC(1, noise=GenericBackendV2(12, seed=0)).fit(X, y)
    simulator = AerSimulator(noise_model=NoiseModel.from_backend(find_device("lima")))
    with pytest.raises(UserError, match="give sampler="):
        VQC(noise=simulator).fit(X[:, :2], y)
    assert find_device(AerSimulator.from_backend(find_device("lima"))).num_qubits == 5
    with pytest.raises(UserError, match="lima, belem, lagos"):
        VQC(noise="paris").fit(X[:, :2], y)


def test_noise_and_a_sampler_together_are_refused():
    both = {"noise": "lima", "sampler": SamplerV2()}
    with pytest.raises(UserError, match="not both"):
        VQC(**both).fit(ROWS, ROWS[:, 0] > 0)
    with pytest.raises(UserError, match="not both"):
        QubitKernel(2, 2, **both)(ROWS)
