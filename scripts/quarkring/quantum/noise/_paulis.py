"""Numba kernels of the noisy engine, on r [Pauli string, row].

A qubit's I, X, Y or Z is one base-4 digit of the string's index; `place` is that digit's value.
"""

import numpy as np

from quarkring.fast.jit import compiled, inlined


@inlined
def _rotate(lanes: np.ndarray, place: int, angles: np.ndarray, scratch: np.ndarray) -> None:
    """Rz(θ): X → X cos θ − Y sin θ, Y → X sin θ + Y cos θ."""
    cos, sin = scratch[0], scratch[1]
    for row in range(len(angles)):
        cos[row], sin[row] = np.cos(angles[row]), np.sin(angles[row])
    for high in range(0, len(lanes), 4 * place):
        for base in range(high, high + place):
            x, y = lanes[base + place], lanes[base + 2 * place]
            for row in range(len(x)):
                turned = x[row] * cos[row] - y[row] * sin[row]
                y[row] = x[row] * sin[row] + y[row] * cos[row]
                x[row] = turned


@inlined
def _multiply(
    lanes: np.ndarray, first: int, second: int, matrix: np.ndarray, old: np.ndarray
) -> None:
    """r → R r on the qubits at these places. `second` is 0 for one qubit."""
    size, own, base = 16 if second else 4, 3 * (first | second), 0
    while base < len(lanes):
        for j in range(size):
            source = lanes[base + j % 4 * first + j // 4 * second]
            for row in range(len(source)):
                old[j, row] = source[row]
                source[row] = 0
        for i in range(size):
            target = lanes[base + i % 4 * first + i // 4 * second]
            for j in range(size):
                entry = matrix[i, j]
                if entry != 0:
                    for row in range(len(target)):
                        target[row] += entry * old[j, row]
        base = ((base | own) + 1) & ~own


@compiled
def transfer(
    table: np.ndarray, matrices: np.ndarray, angles: np.ndarray, lanes: np.ndarray
) -> None:
    """A row of `table` is a step: two places, and the index of its angle or −1 for its matrix."""
    scratch = np.empty((16, lanes.shape[1]))
    for step in range(len(table)):
        if table[step, 2] >= 0:
            _rotate(lanes, table[step, 0], angles[table[step, 2]], scratch)
        else:
            _multiply(lanes, table[step, 0], table[step, 1], matrices[step], scratch)
