"""The fidelity kernel of any parametrised Qiskit circuit."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import ParameterVector, QuantumCircuit
from qiskit.quantum_info import Statevector

from quarkring.errors import UserError, check_choice
from quarkring.quantum._tiles import squared_modulus
from quarkring.quantum.kernel import ENGINES, Kernel, as_rows
from quarkring.quantum.noise.devices import device_for, find_device, snapshot_record
from quarkring.quantum.noise.engine import NoisyExperiment
from quarkring.quantum.noise.experiment import Experiment
from quarkring.quantum.qubit.circuits import to_basis_gates
from quarkring.quantum.qubit.program import Program
from quarkring.quantum.qubit.simulator import Batch


class FeatureMap:
    """A circuit with a parameter for each feature, and its compiled forms as they are needed."""

    def __init__(self, circuit: QuantumCircuit) -> None:
        self.in_basis, self.circuit = to_basis_gates(circuit), circuit.copy()
        self.parameters = list(circuit.parameters)
        self._experiments: dict[Any, Experiment] = {}
        self._noisy: dict[Any, NoisyExperiment] = {}

    @cached_property
    def program(self) -> Program:
        return Program(self.in_basis, self.parameters)

    def bound(self, values: Any) -> QuantumCircuit:
        return self.in_basis.assign_parameters(
            dict(zip(self.parameters, values, strict=True)), strict=False
        )

    def experiment(self, device: Any) -> Experiment:
        """Prepare x, undo y, and measure every qubit: all read 0 with probability K(x, y)."""
        if device not in self._experiments:
            x, y = (list(ParameterVector(name, len(self.parameters))) for name in ("left", "right"))
            first, second = self.bound(x), self.bound(y)
            qubits = range(self.in_basis.num_qubits)
            self._experiments[device] = Experiment.joining(
                (first, second.inverse()), (x, y), qubits, device
            )
        return self._experiments[device]

    def noisy(self, device: Any) -> NoisyExperiment:
        if device not in self._noisy:
            self._noisy[device] = NoisyExperiment(self.experiment(device))
        return self._noisy[device]


class QubitCircuitKernel(Kernel):
    """What all kernels of qubit circuits share, once a subclass has given the circuit."""

    noise: Any
    sampler: Any

    @abstractmethod
    def _feature_map(self, features: int) -> FeatureMap: ...

    def template(self, features: int) -> QuantumCircuit:
        """The circuit, with a parameter for each feature."""
        return self._feature_map(features).circuit.copy()

    @property
    def library(self) -> str:
        return "Qiskit" if self.noise is None else "Qiskit Aer"

    @property
    def exact(self) -> bool:
        return self.shots is None and self.noise is None and self.sampler is None

    @property
    def device_record(self) -> dict[str, str]:
        return snapshot_record(self.noise)

    @property
    def _simulated_shots(self) -> int | None:
        return self.shots if self.sampler is None else None

    @property
    def _by_pairs(self) -> bool:
        """Whether each overlap is a circuit of its own, run by another library."""
        return self.sampler is not None or (self.noise is not None and self.engine == "reference")

    @property
    def tile(self) -> int:
        return 32 if self._by_pairs else 512

    def states(self, X: ArrayLike) -> np.ndarray:
        """Each row's noiseless state vector in Qiskit's order, up to the circuit's global phase."""
        parts = self._pure_states(self._scaled(as_rows(X)))
        return parts[:, 0] + 1j * parts[:, 1]

    def _pure_states(self, rows: np.ndarray) -> np.ndarray:
        check_choice("engine", self.engine, ENGINES)
        feature_map = self._feature_map(rows.shape[1])
        if self.engine == "fast":
            return Batch(feature_map.program, rows).states()
        circuits = (feature_map.bound(x) for x in rows.astype(float))
        states = np.array([Statevector(circuit).data for circuit in circuits])
        return np.stack([states.real, states.imag], axis=1)

    def _experiment(self, features: int) -> Experiment:
        device = device_for(self.noise, self.sampler)
        return self._feature_map(features).experiment(device)

    def _embed(self, rows: np.ndarray) -> np.ndarray:
        check_choice("engine", self.engine, ENGINES)
        if self._by_pairs:
            self._experiment(rows.shape[1])  # transpiled here, before threads share it
            return rows
        if self.noise is None:
            return self._pure_states(rows)
        noisy = self._feature_map(rows.shape[1]).noisy(find_device(self.noise))
        return np.stack([noisy.states(rows), noisy.observables(rows)], axis=1)

    def _embed_in_double(self, rows: np.ndarray) -> np.ndarray:
        """Unit lengths keep a float64 Gram matrix positive semidefinite, although the simulator
        rounds the states to float32."""
        states = self._embed(rows)
        if not (self.wants_float64 and self.exact):
            return states
        return np.asarray(states / np.linalg.norm(states.astype(float), axis=(1, 2), keepdims=True))

    def _overlaps(self, left: np.ndarray, right: np.ndarray, double: bool) -> np.ndarray:
        if self._by_pairs:
            return self._run_pairs(left, right)
        if self.noise is not None:
            return np.clip(left[:, 0] @ right[:, 1].T, 0, 1)
        if double or self.engine == "reference":
            left, right = left.astype(float), right.astype(float)
        if self.engine == "reference":
            return np.abs((left[:, 0] - 1j * left[:, 1]) @ (right[:, 0] + 1j * right[:, 1]).T) ** 2
        # Gauss's trick: three real products do the work of four.
        matrix = left[:, 0] @ right[:, 0].T
        mixed = (left[:, 0] + left[:, 1]) @ (right[:, 0] - right[:, 1]).T
        squared_modulus(matrix, left[:, 1] @ right[:, 1].T, mixed)
        return matrix

    def _run_pairs(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        matrix, experiment = np.ones((len(left), len(right))), self._experiment(left.shape[1])
        # Of a block on a Gram matrix's diagonal, only the lower triangle is used.
        i, j = np.nonzero(np.tril(matrix) if left is right else matrix)
        if self.sampler is not None:
            matrix[i, j] = experiment.by_sampler(self.sampler, self.shots, left[i], right[j])
        else:
            matrix[i, j] = experiment.by_aer(left[i], right[j])
        return matrix


@dataclass(eq=False)
class CircuitKernel(QubitCircuitKernel):
    """The overlap of the states that `circuit` prepares. Features fill `circuit.parameters`.

    shots: measure each overlap this many times, with draws seeded by `random_state`.
    noise: "lima", "belem", "lagos" or a Qiskit backend, whose noise the circuits then suffer.
    sampler: a Qiskit `SamplerV2` that runs the circuits instead.

    With any of those, a Gram matrix is measured once for each pair, its diagonal included, and then
    replaced by the nearest positive semidefinite one.

    scale: multiplies the features. It is a number, one for each feature, or "auto" or "trained",
        which `fitted` explains.
    dtype: "float64" gives exact overlaps in that type.
    """

    circuit: QuantumCircuit
    shots: int | None = None
    noise: Any = None
    engine: str = "fast"
    random_state: Any = None
    sampler: Any = None
    scale: Any = 1.0
    dtype: Any = "float32"

    def _remembered(self, features: int) -> dict[Any, Any]:
        self._forget_unless_from(self._feature_map(features))
        return super()._remembered(features)

    def _feature_map(self, features: int) -> FeatureMap:
        known = self.__dict__.get("_map")
        if known is None or known.circuit != self.circuit:
            known = self._map = FeatureMap(self.circuit)
        if len(known.parameters) != features:
            raise UserError(
                f"The circuit has {len(known.parameters)} parameters and the data has {features} "
                "features; it needs one for each."
            )
        return known
