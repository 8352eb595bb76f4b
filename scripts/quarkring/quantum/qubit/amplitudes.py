"""Amplitude encoding: a row as the amplitudes of a state, and the fixed circuit that prepares it.

Each qubit in turn, from the highest, gets an Ry that depends on the qubits above it. A Gray code
makes that out of plain Ry and CNOT gates (Möttönen et al., quant-ph/0407010), so only the angles
depend on the row, and the circuit can be transpiled once.
"""

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit
from scipy.linalg import hadamard


def normalised(rows: np.ndarray, qubits: int) -> np.ndarray:
    """Rows padded with zeros, at unit length. A row of zeros becomes |0…0⟩."""
    padded = np.zeros((len(rows), 2**qubits))
    padded[:, : rows.shape[1]] = rows
    padded[~padded.any(axis=1), 0] = 1
    padded /= np.abs(padded).max(axis=1, keepdims=True)  # so that squares cannot overflow
    return padded / np.linalg.norm(padded, axis=1, keepdims=True)


def _gray(count: int) -> np.ndarray:
    return np.arange(count) ^ np.arange(count) >> 1


def preparation(qubits: int) -> QuantumCircuit:
    circuit, angles = QuantumCircuit(qubits), iter(ParameterVector("x", 2**qubits - 1))
    for target in reversed(range(qubits)):
        code = _gray(2 ** (qubits - 1 - target))
        for changed in code ^ np.roll(code, -1):
            circuit.ry(next(angles), target)
            if changed:
                circuit.cx(target + int(changed).bit_length(), target)
    return circuit


def preparation_angles(amplitudes: np.ndarray) -> np.ndarray:
    """The values of the parameters of `preparation`, for each row."""
    levels = []
    while amplitudes.shape[1] > 1:
        zero, one = amplitudes[:, ::2], amplitudes[:, 1::2]
        count = zero.shape[1]
        levels.append(2 * np.arctan2(one, zero) @ hadamard(count)[:, _gray(count)] / count)
        amplitudes = np.hypot(zero, one)
    return np.hstack(levels[::-1])
