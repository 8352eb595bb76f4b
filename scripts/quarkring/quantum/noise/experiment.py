"""An experiment as hardware would run it: prepare, transform, and ask whether some qubits read 0.

The classifier prepares a row and applies its weights. A kernel prepares one row and undoes another.
Besides the fast engine of `noise`, Aer or any of Qiskit's samplers can run it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from qiskit import transpile
from qiskit.circuit import ClassicalRegister, Parameter, QuantumCircuit

from quarkring.quantum.noise.devices import for_device
from quarkring.quantum.sampler_jobs import share_of_zeros


@dataclass
class Experiment:
    circuit: QuantumCircuit  # with a barrier after the preparation, and measurements at the end
    first: Sequence[Parameter]  # those of the preparation
    second: Sequence[Parameter]
    device: Any = None

    @classmethod
    def joining(
        cls,
        halves: tuple[QuantumCircuit, QuantumCircuit],
        parameters: tuple[Sequence[Parameter], Sequence[Parameter]],
        measured: Sequence[int],
        device: Any = None,
    ) -> Experiment:
        circuit = halves[0].copy()
        circuit.barrier()
        circuit.compose(halves[1], inplace=True)
        circuit.add_register(ClassicalRegister(len(measured), "outcome"))
        circuit.measure(list(measured), range(len(measured)))
        # Aer leaves the parameters of controlled rotations unbound, with no error, so avoid those.
        circuit = transpile(
            circuit, basis_gates=["u", "rx", "ry", "rz", "cx"], optimization_level=0
        )
        return cls(circuit if device is None else for_device(circuit, device), *parameters, device)

    @cached_property
    def measured(self) -> list[int]:
        reads = (each for each in self.circuit.data if each.name == "measure")
        return [self.circuit.find_bit(read.qubits[0]).index for read in reads]

    @cached_property
    def reads_zero(self) -> np.ndarray:
        """[measured qubit, its true value]: the chance of reading 0."""
        from qiskit_aer.noise.device import basic_device_readout_errors

        errors = basic_device_readout_errors(target=self.device.target) if self.device else []
        chances = {qubit: error.probabilities[:, 0] for (qubit,), error in errors}
        return np.array([chances.get(qubit, [1.0, 0.0]) for qubit in self.measured])

    @cached_property
    def _aer(self) -> tuple[Any, QuantumCircuit]:
        from qiskit_aer import AerSimulator
        from qiskit_aer.noise import NoiseModel

        circuit = self.circuit.copy_empty_like()
        for instruction in self.circuit.data:
            if instruction.name != "measure":
                circuit.append(instruction)
        circuit.save_probabilities(self.measured)
        if self.device is None:
            return AerSimulator(method="statevector"), circuit
        model = NoiseModel.from_backend(self.device, readout_error=False)
        return AerSimulator(method="density_matrix", noise_model=model), circuit

    def _values(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """[pair, parameter]. One row on either side goes with every row of the other."""
        count = max(len(first), len(second))
        both = np.hstack(
            [np.broadcast_to(side, (count, side.shape[1])) for side in (first, second)]
        )
        column = {parameter: index for index, parameter in enumerate([*self.first, *self.second])}
        return both[:, [column[parameter] for parameter in self.circuit.parameters]].astype(float)

    def by_aer(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The exact chance that all measured qubits read 0, for each pair of rows."""
        simulator, circuit = self._aer
        binds = dict(
            zip(self.circuit.parameters, self._values(first, second).T.tolist(), strict=True)
        )
        results = simulator.run(circuit, parameter_binds=[binds], shots=1).result().results
        chances = np.array([result.data.probabilities for result in results])
        for reads_zero in self.reads_zero:
            chances = chances.reshape(len(results), -1, 2) @ reads_zero
        return np.clip(chances[:, 0], 0, 1)

    def by_sampler(
        self, sampler: Any, shots: int | None, first: np.ndarray, second: np.ndarray
    ) -> np.ndarray:
        """The share of shots in which they did."""
        return share_of_zeros(sampler, self.circuit, self._values(first, second), shots)
