"""The fast engine for an experiment under a device's noise, as Aer models that noise.

A state ρ is its 4ⁿ expectations of Pauli strings, on which each gate and its error act as one real
matrix. The preparation is run forward once for each row. The measured observable is run backward
through the rest, in the Heisenberg picture, once for each setting of the rest. Every probability is
then a dot product of one with the other.
"""

import warnings
from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.quantum_info import PTM

from quarkring.errors import UserError
from quarkring.fast.threads import parallel_map, slices
from quarkring.memory import check_fits
from quarkring.quantum.limits import MAX_NOISY_QUBITS
from quarkring.quantum.noise._paulis import transfer
from quarkring.quantum.noise.experiment import Experiment
from quarkring.quantum.qubit.angles import Angles

# Qubits, and a transfer matrix or else the angle of an Rz.
Step = tuple[list[int], np.ndarray | None, Any]


def _steps(circuit: QuantumCircuit, errors: dict[Any, Any], on: list[int]) -> Iterator[Step | None]:
    """Each gate and then its error, on the device's qubits `on`. None stands for the barrier."""
    for instruction in circuit.data:
        gate = instruction.operation
        qubits = [on[circuit.find_bit(qubit).index] for qubit in instruction.qubits]
        if gate.name in ("barrier", "measure"):
            yield from [None] * (gate.name == "barrier")
            continue
        if not gate.is_parameterized():
            yield qubits, PTM(gate).data.real, None
        elif gate.name == "rz":
            yield qubits, None, gate.params[0]
        else:
            alone = QuantumCircuit(len(qubits))
            alone.append(gate, alone.qubits)
            parts = transpile(alone, basis_gates=["rz", "sx", "cx"], optimization_level=0)
            yield from _steps(parts, {}, qubits)
        if (error := errors.get((gate.name, tuple(qubits)))) is not None:
            yield qubits, PTM(error.to_quantumchannel()).data.real, None


class _Half:
    """Steps in the order in which they are applied to the vector `start`."""

    def __init__(self, steps: list[Step], parameters: Any, start: np.ndarray, sign: int) -> None:
        self.start = start
        self.angles = Angles(parameters, [angle for *_, angle in steps if angle is not None], sign)
        table: list[tuple[int, int, int]] = []
        matrices: list[np.ndarray] = []
        rotations = 0
        for qubits, matrix, _ in steps:
            row = 4 ** qubits[0], 4 ** qubits[1] if len(qubits) == 2 else 0
            padded = np.zeros((16, 16))
            if matrix is None:
                table.append((*row, rotations))
                rotations += 1
            else:
                padded[: len(matrix), : len(matrix)] = matrix if sign > 0 else matrix.T
                if table and table[-1] == (*row, -1):
                    padded = padded @ matrices.pop()
                else:
                    table.append((*row, -1))
            matrices.append(padded)
        self.table = np.array(table, int).reshape(-1, 3)
        self.matrices = np.where(np.abs(matrices) < 1e-14, 0, matrices).reshape(-1, 16, 16)

    def __call__(self, angles: np.ndarray) -> np.ndarray:
        """[row, Pauli string] for angles [row, rotation]."""
        check_fits(4 * len(angles) * self.start.nbytes, "These noisy states")  # a kernel's peak
        vectors = np.empty((len(angles), len(self.start)))

        def run(rows: slice) -> None:
            lanes = np.repeat(self.start[:, None], rows.stop - rows.start, axis=1)
            transfer(self.table, self.matrices, np.ascontiguousarray(angles[rows].T), lanes)
            vectors[rows] = lanes.T

        parallel_map(run, slices(len(angles), max(8, 2**14 // len(self.start))), "noisy circuits")
        return vectors


class NoisyExperiment:
    """P(all measured qubits read 0) = `states(first)` · `observables(second)`."""

    def __init__(self, experiment: Experiment) -> None:
        from qiskit_aer.noise.device import basic_device_gate_errors

        circuit = experiment.circuit
        with warnings.catch_warnings(action="ignore"):  # of T₂ above 2T₁, which Aer then caps
            found = basic_device_gate_errors(target=experiment.device.target)
        errors = {(name, tuple(qubits)): error for name, qubits, error in found}
        steps = list(_steps(circuit, errors, list(range(circuit.num_qubits))))
        used = sorted({*experiment.measured, *(q for step in steps if step for q in step[0])})
        if len(used) > MAX_NOISY_QUBITS:
            raise UserError(
                f"The circuit takes {len(used)} qubits of {experiment.device.name}, and noise can "
                f"be simulated on at most {MAX_NOISY_QUBITS}; use fewer qubits or features."
            )
        barrier = steps.index(None)
        packed = [([used.index(q) for q in step[0]], *step[1:]) for step in steps if step]
        reads = dict(zip(experiment.measured, experiment.reads_zero, strict=True))
        chances = [reads.get(qubit, (1, 1)) for qubit in reversed(used)]
        observable = reduce(np.kron, [np.array([a + b, 0, 0, a - b]) / 2 for a, b in chances])
        vacuum = reduce(np.kron, [np.array([1.0, 0, 0, 1])] * len(used))
        self._forward = _Half(packed[:barrier], experiment.first, vacuum, 1)
        self._backward = _Half(packed[barrier:][::-1], experiment.second, observable, -1)

    def states(self, rows: np.ndarray) -> np.ndarray:
        return self._forward(self._forward.angles(rows))

    def observables(self, rows: np.ndarray) -> np.ndarray:
        return self._backward(self._backward.angles(rows))

    def observable_gradient(self, values: np.ndarray) -> np.ndarray:
        """[Pauli string, parameter], exactly, by shifting each Rz by ±π/2."""
        angles = self._backward.angles(values)
        shifts = np.eye(len(angles)) * np.pi / 2
        slopes = (self._backward(angles + shifts) - self._backward(angles - shifts)) / 2
        return slopes.T @ self._backward.angles.jacobian(values)
