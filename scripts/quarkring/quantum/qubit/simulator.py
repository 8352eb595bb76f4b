"""The one batched simulator behind every qubit model: a compiled circuit on many events."""

from collections.abc import Callable
from typing import Any

import numpy as np

from quarkring.fast.simd import LANES
from quarkring.fast.threads import aligned, parallel_map, slices, thread_count
from quarkring.memory import check_fits
from quarkring.quantum.qubit import _statevector
from quarkring.quantum.qubit.angles import circular
from quarkring.quantum.qubit.program import Program

# Amplitudes × gates below which handing work to another thread takes longer than doing it.
WORTH_A_THREAD = 2**20
LARGEST_PIECE = 2**30


def _in_lanes(values: np.ndarray) -> np.ndarray:
    """[event, …] as [block, …, lane], with the last event repeated to fill the last block."""
    blocks = -(-len(values) // LANES)
    padded = values[np.minimum(np.arange(blocks * LANES), len(values) - 1)]
    lanes = aligned((blocks, *values.shape[1:], LANES))
    lanes[:] = np.moveaxis(padded.reshape(blocks, LANES, *values.shape[1:]), 1, -1)
    return lanes


class Batch:
    """Some events, ready to be run through a program with any weights.

    Each starts in |0…0⟩, or in its row of real amplitudes in `initial`.
    """

    def __init__(
        self, program: Program, rows: np.ndarray, initial: np.ndarray | None = None
    ) -> None:
        self.program, self.size = program, len(rows)
        self.circular = _in_lanes(circular(program.features(rows)))
        self.initial = _in_lanes(np.ones((len(rows), 1)) if initial is None else initial)
        self.gates = program.gates.copy()
        if initial is not None:
            self.gates[:, 4] = program.qubits

    def states(self) -> np.ndarray:
        """[event, real or imaginary part, amplitude], in Qiskit's order."""
        check_fits(8 * self.size << self.program.qubits, "These state vectors")
        states = np.empty((len(self.circular), LANES, 2, 2**self.program.qubits), np.float32)
        return self._run(_statevector.states, np.empty(0), states)

    def probabilities(self, weights: np.ndarray) -> np.ndarray:
        """Each event's probability of finding qubit 0 in |1⟩."""
        return self._measure(weights, 0)[:, 0].copy()

    def gradients(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those probabilities, and their derivatives [event, weight] by the adjoint method."""
        angles = self.program.weights
        measured = self._measure(weights, len(angles))
        return measured[:, 0].copy(), measured[:, 1:] @ angles.jacobian(weights)

    def _measure(self, weights: np.ndarray, derivatives: int) -> np.ndarray:
        measured = np.empty((len(self.circular), LANES, 1 + derivatives))
        return self._run(_statevector.measure, weights, measured)

    def _run(self, kernel: Callable[..., Any], weights: np.ndarray, out: np.ndarray) -> np.ndarray:
        program = self.program
        circuit = self.gates, program.slots, program.terms, circular(program.weights(weights))

        def run(piece: slice) -> None:
            work = aligned((2, 2**program.qubits, 2, LANES))
            kernel(circuit, self.circular[piece], self.initial[piece], work, out[piece])

        block = len(self.gates) * LANES << program.qubits
        step = max(-(-len(out) // thread_count()), WORTH_A_THREAD // block)
        pieces = slices(len(out), max(1, min(step, LARGEST_PIECE // block)))
        parallel_map(run, pieces, "circuits" if len(pieces) > thread_count() else "")
        return out.reshape(-1, *out.shape[2:])[: self.size]
