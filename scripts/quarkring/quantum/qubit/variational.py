"""The circuit of the variational classifier, and its probability of reading 1 on qubit 0."""

import re
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from qiskit.circuit import ParameterExpression, ParameterVector, QuantumCircuit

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

_FEATURE_NAME = re.compile(r"(x|inputs?|data|features?)(_?\d+|\[\d+\])?", re.IGNORECASE)
# Shifts of a weight. Any is exact where each weight is the angle of one rotation. Otherwise a small
# one, though well above the simulator's rounding, makes the same formula a finite difference.
EXACT_SHIFT, FLOAT64_SHIFT, FLOAT32_SHIFT = np.pi / 2, 1e-4, 4e-3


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


def _checked_map(feature_map: QuantumCircuit, features: int) -> QuantumCircuit:
    circuit = to_basis_gates(feature_map)
    if not features == feature_map.num_parameters == circuit.num_parameters:
        raise UserError(
            f"The feature map has {feature_map.num_parameters} parameters and the data has "
            f"{features} features; it needs one for each. Trained parameters go in the ansatz, "
            "which may also use those of the feature map."
        )
    return circuit.assign_parameters(list(ParameterVector("x", features)))


def check_weights(ansatz: QuantumCircuit, feature_map: QuantumCircuit | None) -> None:
    """Refuse an ansatz whose names leave it unclear which of its parameters are trained."""
    own, data = (
        set() if circuit is None else {each.name for each in to_basis_gates(circuit).parameters}
        for circuit in (ansatz, feature_map)
    )
    vectors = {name.partition("[")[0] for name in own & data if "[" in name}
    if mixed := sorted(name for name in own - data if name.partition("[")[0] in vectors):
        raise UserError(
            f"The ansatz's {mixed[0]} would be trained, while others of that name would take the "
            "features, as in the feature map. Give the weights and the features different names."
        )
    doubtful = sorted(filter(_FEATURE_NAME.fullmatch, own - data))
    if doubtful and len(doubtful) < len(own):
        raise UserError(
            f"The ansatz's {doubtful[0]} is named like a feature, and would be trained. If it is "
            "one, also give a feature_map with a parameter of that name; otherwise rename it."
        )


class VariationalCircuit:
    """An encoding of the features and then an ansatz, ideal, noisy, or run by a sampler.

    The ansatz has the parameters `weights`, and `inputs` where it uploads the features again.
    """

    def __init__(
        self,
        features: int,
        layers: int,
        encoding: str,
        ansatz: QuantumCircuit | None = None,
        noise: Any = None,
        sampler: Any = None,
        feature_map: QuantumCircuit | None = None,
        reupload: bool = False,
    ) -> None:
        check_choice("encoding", encoding, ("angle", "amplitude"))
        self.by_angle = encoding == "angle"
        if not self.by_angle and (reupload or feature_map is not None):
            raise UserError("Amplitude encoding takes no feature_map, and cannot be re-uploaded.")
        self._own_map = None if feature_map is None else _checked_map(feature_map, features)
        self.qubits = self._own_map.num_qubits if self._own_map else qubits_for(features, encoding)
        check_qubits(self.qubits)
        self.noise, self.sampler, self.own_ansatz = noise, sampler, ansatz is not None
        data = [each.name for each in feature_map.parameters] if feature_map is not None else []
        given = (
            entangling_layers(self.qubits, 1 if reupload else layers) if ansatz is None else ansatz
        )
        in_basis = to_basis_gates(given)
        if in_basis.num_qubits != self.qubits:
            encoder = "the feature map" if data else f"{encoding} encoding of {features} features"
            raise UserError(
                f"The ansatz has {in_basis.num_qubits} qubits, and {encoder} needs {self.qubits}."
            )
        # Renamed, since a user's parameters may be called what ours are.
        self.inputs = list(ParameterVector("input", features))
        shared = {p: self.inputs[data.index(p.name)] for p in given.parameters if p.name in data}
        shared = shared if self.own_ansatz else {}
        trained = [each for each in given.parameters if each not in shared]
        if not trained:
            raise UserError(
                "The ansatz has no parameters but the features, so nothing can be trained."
            )
        repeats = layers if reupload else 1
        self.weights = list(ParameterVector("weight", repeats * len(trained)))
        self.ansatz = QuantumCircuit(self.qubits)
        for repeat in range(repeats):
            if repeat:
                self.ansatz.compose(self.encoder.assign_parameters(self.inputs), inplace=True)
            renamed = shared | dict(
                zip(trained, self.weights[repeat * len(trained) :], strict=False)
            )
            self.ansatz.compose(in_basis.assign_parameters(renamed, strict=False), inplace=True)
        self.inputs = self.inputs if shared or repeats > 1 else []

    @cached_property
    def encoder(self) -> QuantumCircuit:
        if self._own_map:
            return self._own_map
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

    def with_features(self) -> QuantumCircuit:
        """The ansatz, with the encoder's own parameters for its inputs."""
        same = dict(zip(self.inputs, self.encoder.parameters, strict=False))
        return self.ansatz.assign_parameters(same, strict=False)

    @cached_property
    def _mixes_angles(self) -> bool:
        """Whether an angle depends both on features and on weights, as w·x does."""
        angles = (angle for gate in self.ansatz.data for angle in gate.params)
        inputs = set(self.inputs)
        used = (angle.parameters for angle in angles if isinstance(angle, ParameterExpression))
        return any(own & inputs and own - inputs for own in used)

    @cached_property
    def _program(self) -> Program:
        if not self.by_angle:  # the simulator starts from the amplitudes themselves
            return Program(self.ansatz, [], self.weights)
        whole = self.encoder.compose(self.with_features())
        if self._mixes_angles:  # the weights then come with each row
            return Program(whole, [*self.encoder.parameters, *self.weights])
        return Program(whole, self.encoder.parameters, self.weights)

    @cached_property
    def experiment(self) -> Experiment:
        device = device_for(self.noise, self.sampler)
        parameters = list(self.encoder.parameters), self.inputs + self.weights
        return Experiment.joining((self.encoder, self.ansatz), parameters, [0], device)

    @cached_property
    def _noisy(self) -> NoisyExperiment:
        return NoisyExperiment(self.experiment)

    def bound(self, x: np.ndarray, weights: np.ndarray) -> QuantumCircuit:
        """The circuit of one row, without measurement."""
        values = dict(zip(self.weights, weights, strict=True))
        values |= dict(zip(self.inputs, x, strict=False))
        encoder = self.encoder.assign_parameters(self._encoded(x[None])[0])
        return encoder.compose(self.ansatz.assign_parameters(values, strict=False))

    def batch(self, rows: np.ndarray, engine: str, shots: int | None = None) -> Any:
        """Something with `probabilities(weights)` and `gradients(weights)` for these rows.

        They are exact unless there is a sampler, which is all that `shots` is for.
        """
        check_choice("engine", engine, ENGINES)
        again = rows if self.inputs else rows[:1, :0]
        shift = FLOAT64_SHIFT if self.own_ansatz else EXACT_SHIFT
        if self.sampler is not None:
            run = partial(self.experiment.by_sampler, self.sampler, shots, self._encoded(rows))
            return _Remote(run, again, shift)
        if engine == "reference":
            run = partial(self.experiment.by_aer, self._encoded(rows))
            return _Remote(run, again, shift)
        if self.noise is not None and self.inputs:
            noisy, states = self._noisy, self._noisy.states(rows)
            return _Remote(
                lambda second: np.einsum("ij,ij->i", states, noisy.observables(second)).clip(0, 1),
                again,
                shift,
            )
        if self.noise is not None:
            return _Noisy(self._noisy, self._encoded(rows))
        if self._mixes_angles:
            return _Remote(
                lambda values: 1 - Batch(self._program, values).probabilities(np.empty(0)),
                rows,
                FLOAT32_SHIFT,
            )
        initial = None if self.by_angle else amplitudes.normalised(rows, self.qubits)
        return Batch(self._program, rows, initial)


class _Remote:
    """Circuits that are run whole for each row, with gradients by parameter shift.

    `zeros` takes the ansatz's parameters, of which `inputs` are the first in each row.
    """

    def __init__(
        self, zeros: Callable[[np.ndarray], np.ndarray], inputs: np.ndarray, shift: float
    ) -> None:
        self.zeros, self.inputs, self.shift = zeros, inputs, shift

    def probabilities(self, weights: np.ndarray) -> np.ndarray:
        return 1 - self.zeros(np.hstack([self.inputs, np.tile(weights, (len(self.inputs), 1))]))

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
