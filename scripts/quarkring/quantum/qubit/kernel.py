"""The qubit kernel of the tagging paper."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import ParameterVector, QuantumCircuit

from quarkring.errors import UserError, check_count
from quarkring.quantum.limits import LAYERS, MAX_LAYERS, QUBITS
from quarkring.quantum.qubit.circuit_kernel import FeatureMap, QubitCircuitKernel
from quarkring.quantum.qubit.circuits import check_qubits


@lru_cache(maxsize=8)
def _papers_map(qubits: int, layers: int, seed: int, features: int) -> FeatureMap:
    check_count("layers", layers, most=MAX_LAYERS)
    check_qubits(qubits)
    if qubits * layers < features:
        raise UserError(
            f"{layers} layers on {qubits} qubits encode only {qubits * layers} of the {features} "
            f"features; use at least {-(-features // qubits)} layers, or fewer features."
        )
    x = ParameterVector("x", features)
    circuit = QuantumCircuit(qubits)
    fixed = np.random.default_rng(seed).uniform(0, 2 * np.pi, (layers, 2, qubits))
    for layer, (theta, phi) in enumerate(fixed):
        for i in range(qubits):
            circuit.h(i)
            circuit.rz(x[(i + layer * qubits) % features], i)
            circuit.ry(theta[i], i)
        for i in range(qubits if qubits > 1 else 0):
            circuit.crx(phi[i], i, (i + 1) % qubits)
    return FeatureMap(circuit)


@dataclass(eq=False)
class QubitKernel(QubitCircuitKernel):
    """The overlap of the states that `layers` layers on `qubits` qubits prepare.

    A layer is H, Rz of the next feature and a fixed Ry on every qubit, then a ring of fixed CRx.
    `layers="auto"` is the fewest that encode every feature.
    `seed` draws the fixed angles. `engine="reference"` takes its states from Qiskit.
    The arguments after it are those of `CircuitKernel`.
    """

    qubits: int = QUBITS
    layers: int | str = LAYERS
    seed: int = 0
    engine: str = "fast"
    shots: int | None = None
    noise: Any = None
    random_state: Any = None
    sampler: Any = None
    scale: Any = 1.0
    dtype: Any = "float32"

    def circuit(self, x: ArrayLike) -> QuantumCircuit:
        """The circuit of one event."""
        values = self._scaled(np.asarray(x, float)[None])[0]
        return self.template(len(values)).assign_parameters(values)

    def _feature_map(self, features: int) -> FeatureMap:
        if not isinstance(self.seed, int | np.integer):
            raise UserError(f"seed is {self.seed!r}; it fixes the circuit, so it must be a number.")
        check_count("qubits", self.qubits)
        layers = -(-features // self.qubits) if self.layers == "auto" else self.layers
        return _papers_map(self.qubits, layers, self.seed, features)
