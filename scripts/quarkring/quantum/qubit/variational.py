"""The circuit of the variational classifier, and its probability of reading 1 on qubit 0."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit

from quarkring.errors import UserError, check_choice, check_count
from quarkring.quantum.kernel import ENGINES
from quarkring.quantum.limits import qubits_for
from quarkring.quantum.noise.devices import device_for
from quarkring.quantum.noise.engine import NoisyExperiment
from quarkring.quantum.noise.experiment import Experiment
from quarkring.quantum.qubit import amplitudes
from quarkring.quantum.qubit.circuits import check_qubits, to_basis_gates
from quarkring.quantum.qubit.program import Program
from quarkring.quantum.qubit.simulator import Batch


def entangling_layers(qubits: int, layers: int) -> QuantumCircuit:
    """The paper's ansatz: each layer is U on every qubit, then a ring of CNOTs."""
    check_count("layers", layers)
    circuit, angles = QuantumCircuit(qubits), iter(ParameterVector("θ", 3 * qubits * layers))
    for _ in range(layers):
        for qubit in range(qubits):
            circuit.u(next(angles), next(angles), next(angles), qubit)
        for qubit in range(qubits if qubits > 1 else 0):
            circuit.cx(qubit, (qubit + 1) % qubits)
    return circuit


class VariationalCircuit:
    """An encoding of the features and then an ansatz, ideal, noisy, or run by a sampler."""

    def __init__(
        self,
        features: int,
        layers: int,
        encoding: str,
        ansatz: QuantumCircuit | None = None,
        noise: Any = None,
        sampler: Any = None,
    ) -> None:
        check_choice("encoding", encoding, ("angle", "amplitude"))
        self.qubits, self.by_angle = qubits_for(features, encoding), encoding == "angle"
        check_qubits(self.qubits)
        self.noise, self.sampler, self.own_ansatz = noise, sampler, ansatz is not None
        given = entangling_layers(self.qubits, layers) if ansatz is None else ansatz
        in_basis = to_basis_gates(given)
        if in_basis.num_qubits != self.qubits:
            raise UserError(
                f"The ansatz has {in_basis.num_qubits} qubits, and {encoding} encoding of "
                f"{features} features needs {self.qubits}."
            )
        # Renamed, since a user's parameters may be called what ours are.
        self.weights = list(ParameterVector("weight", given.num_parameters))
        renamed = dict(zip(given.parameters, self.weights, strict=True))
        self.ansatz = in_basis.assign_parameters(renamed, strict=False)

    @cached_property
    def encoder(self) -> QuantumCircuit:
        if not self.by_angle:
            return amplitudes.preparation(self.qubits)
        circuit = QuantumCircuit(self.qubits)
        for qubit, feature in enumerate(ParameterVector("x", self.qubits)):
            circuit.rx(feature, qubit)
        return circuit

    def _encoded(self, rows: np.ndarray) -> np.ndarray:
        """The values of the encoder's parameters."""
        if self.by_angle:
            return rows
        return amplitudes.preparation_angles(amplitudes.normalised(rows, self.qubits))

    @cached_property
    def _program(self) -> Program:
        if not self.by_angle:  # the simulator starts from the amplitudes themselves
            return Program(self.ansatz, [], self.weights)
        return Program(self.encoder.compose(self.ansatz), self.encoder.parameters, self.weights)

    @cached_property
    def experiment(self) -> Experiment:
        device = device_for(self.noise, self.sampler)
        parameters = list(self.encoder.parameters), self.weights
        return Experiment.joining((self.encoder, self.ansatz), parameters, [0], device)

    @cached_property
    def _noisy(self) -> NoisyExperiment:
        return NoisyExperiment(self.experiment)

    def bound(self, x: np.ndarray, weights: np.ndarray) -> QuantumCircuit:
        """The circuit of one row, without measurement."""
        values = dict(zip(self.weights, weights, strict=True))
        encoder = self.encoder.assign_parameters(self._encoded(x[None])[0])
        return encoder.compose(self.ansatz.assign_parameters(values, strict=False))

    def batch(self, rows: np.ndarray, engine: str, shots: int | None = None) -> Any:
        """Something with `probabilities(weights)` and `gradients(weights)` for these rows.

        They are exact unless there is a sampler, which is all that `shots` is for.
        """
        check_choice("engine", engine, ENGINES)
        if self.sampler is not None:
            run = partial(self.experiment.by_sampler, self.sampler, shots, self._encoded(rows))
            return _Remote(run, self.own_ansatz)
        if engine == "reference":
            return _Remote(partial(self.experiment.by_aer, self._encoded(rows)), self.own_ansatz)
        if self.noise is not None:
            return _Noisy(self._noisy, self._encoded(rows))
        initial = None if self.by_angle else amplitudes.normalised(rows, self.qubits)
        return Batch(self._program, rows, initial)


class _Remote:
    """Circuits that another library runs, with gradients by parameter shift."""

    def __init__(self, zeros: Callable[[np.ndarray], np.ndarray], own_ansatz: bool) -> None:
        self.zeros = zeros
        # Any shift is exact where each weight is the angle of one rotation. Otherwise a small one
        # makes the same formula a finite difference.
        self.shift = 1e-4 if own_ansatz else np.pi / 2

    def probabilities(self, weights: np.ndarray) -> np.ndarray:
        return 1 - self.zeros(weights[None])

    def gradients(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shifts = np.eye(len(weights)) * self.shift
        rises = [self.probabilities(weights + s) - self.probabilities(weights - s) for s in shifts]
        return self.probabilities(weights), np.transpose(rises) / (2 * np.sin(self.shift))


class _Noisy:
    def __init__(self, experiment: NoisyExperiment, encoded: np.ndarray) -> None:
        self.experiment, self.states = experiment, experiment.states(encoded)

    def probabilities(self, weights: np.ndarray) -> np.ndarray:
        return np.clip(1 - self.states @ self.experiment.observables(weights[None])[0], 0, 1)

    def gradients(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        slopes = self.experiment.observable_gradient(weights)
        return self.probabilities(weights), -self.states @ slopes
