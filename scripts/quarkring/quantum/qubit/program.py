"""Compiling a parametrised Qiskit circuit into the gates that the batched simulator applies.

There is one kind of gate: a 2 × 2 matrix on a target qubit, which may depend on a control qubit. A
controlled gate swallows the one-qubit gates beside it on its target, so a layer of rotations and a
ring of entanglers cost one pass a qubit. Each matrix is a product of factors A + B cos φ + C sin φ,
with φ a function of the parameters. The circuit has only the gates of `circuits.BASIS`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from qiskit.circuit import ControlledGate, Parameter, ParameterExpression, QuantumCircuit

from quarkring.quantum.qubit.angles import Angles

_I, _ZERO = np.eye(2), np.zeros((2, 2))
_ONE = np.diag([0, 1])
# A, B and C of each rotation, and φ over its parameter.
_ROTATIONS = {
    "rx": ([_ZERO, _I, -1j * np.array([[0, 1], [1, 0]])], 0.5),
    "ry": ([_ZERO, _I, np.array([[0, -1], [1, 0]])], 0.5),
    "rz": ([_ZERO, _I, -1j * np.diag([1, -1])], 0.5),
    "p": ([_I - _ONE, _ONE, 1j * _ONE], 1.0),
}
Angle = tuple[ParameterExpression, float]


@dataclass
class _Factor:
    terms: np.ndarray  # [value of the control, A B or C, 2, 2]
    angle: Angle | None = None


@dataclass
class _Gate:
    target: int
    control: int = -1
    factors: list[_Factor] = field(default_factory=list)

    def then(self, factor: _Factor) -> None:
        """Apply `factor` next, folding any constant into its neighbour."""
        if self.factors and factor.angle is None:
            self.factors[-1].terms = factor.terms[:, :1] @ self.factors[-1].terms
        elif self.factors and self.factors[-1].angle is None:
            self.factors[-1] = _Factor(factor.terms @ self.factors[-1].terms[:, :1], factor.angle)
        else:
            self.factors.append(factor)


def _constant(matrix: np.ndarray) -> _Factor:
    return _Factor(np.array([[matrix, _ZERO, _ZERO]] * 2, complex))


def _factors(operation: Any) -> Iterator[_Factor]:
    """A one-qubit gate, in the order in which its factors act."""
    if not operation.is_parameterized():
        yield _constant(operation.to_matrix())
        return
    if operation.name == "u":
        theta, phi, lam = operation.params
        rotations = [("p", lam), ("ry", theta), ("p", phi)]
    else:
        rotations = [(operation.name, operation.params[0])]
    for name, parameter in rotations:
        terms, multiple = _ROTATIONS[name]
        if isinstance(parameter, ParameterExpression) and parameter.parameters:
            yield _Factor(np.array([terms] * 2, complex), (parameter, multiple))
        else:
            phi = multiple * float(parameter)
            yield _constant(terms[0] + terms[1] * np.cos(phi) + terms[2] * np.sin(phi))


def _fuse(circuit: QuantumCircuit) -> list[_Gate]:
    gates: list[_Gate] = []
    waiting = [_Gate(qubit) for qubit in range(circuit.num_qubits)]
    last: dict[int, _Gate] = {}  # the latest gate to touch each qubit

    def settle(qubit: int) -> None:
        gate, waiting[qubit] = waiting[qubit], _Gate(qubit)
        if qubit in last and last[qubit].target == qubit:
            for factor in gate.factors:
                last[qubit].then(factor)
        elif gate.factors:
            gates.append(gate)
            last[qubit] = gate

    for instruction in circuit.data:
        operation = instruction.operation
        *controls, target = (circuit.find_bit(qubit).index for qubit in instruction.qubits)
        gate = waiting[target]
        if not isinstance(operation, ControlledGate):
            for factor in _factors(operation):
                gate.then(factor)
            continue
        (gate.control,) = controls
        settle(gate.control)
        for factor in _factors(operation.base_gate):
            factor.terms[1 - operation.ctrl_state] = [_I, _ZERO, _ZERO]
            gate.then(factor)
        before = last.get(target)
        if before and before.target == target and last.get(gate.control) is before:
            for factor in gate.factors:  # as in CNOT, Rz, CNOT
                before.then(factor)
        else:
            gates.append(gate)
            last[target] = last[gate.control] = gate
        waiting[target] = _Gate(target)
    for qubit in range(circuit.num_qubits):
        settle(qubit)
    return gates or [_Gate(0, factors=[_constant(_I)])]


class Program:
    """`circuit`, whose parameters are each event's `features` and the shared `weights`."""

    def __init__(
        self,
        circuit: QuantumCircuit,
        features: Sequence[Parameter],
        weights: Sequence[Parameter] = (),
    ) -> None:
        self.qubits = circuit.num_qubits
        gates = _fuse(circuit)
        factors = [factor for gate in gates for factor in gate.factors]
        used = list(dict.fromkeys(factor.angle for factor in factors if factor.angle))
        shared = [angle for angle in used if angle[0].parameters <= set(weights)]
        own = [angle for angle in used if not angle[0].parameters <= set(weights)]
        self.features, self.weights = (
            Angles(parameters, [angle[0] for angle in angles], [angle[1] for angle in angles])
            for parameters, angles in ((features, own), (weights, shared))
        )
        slot: dict[Angle | None, int] = {angle: index for index, angle in enumerate(own + shared)}
        ends = np.cumsum([0] + [len(gate.factors) for gate in gates])
        targets, controls = [gate.target for gate in gates], [gate.control for gate in gates]
        # Qubits that no gate has touched are still |0⟩, so early gates act on few amplitudes.
        touched = np.maximum.accumulate(np.maximum(targets, controls)) + 1
        self.gates = np.column_stack([targets, controls, ends[:-1], ends[1:], touched]).astype(int)
        self.slots = np.array([slot.get(factor.angle, -1) for factor in factors], int)
        self.terms = np.array([factor.terms for factor in factors], np.complex64).view(np.float32)
