"""Checking users' circuits, and putting them in terms of gates that the engines know."""

from collections.abc import Iterator

from qiskit import QuantumCircuit, transpile
from qiskit.circuit import AnnotatedOperation, Gate, Instruction
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Clifford

from quarkring.errors import UserError
from quarkring.quantum.limits import MAX_QUBITS

BASIS = [
    *("u", "p", "rx", "ry", "rz", "h", "x", "y", "z", "s", "sdg", "t", "tdg", "sx"),
    *("cp", "crx", "cry", "crz", "cx", "cy", "cz"),
]


def check_qubits(qubits: int) -> None:
    if qubits > MAX_QUBITS:
        raise UserError(
            f"The circuit has {qubits} qubits and at most {MAX_QUBITS} can be simulated; "
            "use fewer qubits or fewer features."
        )


def _not_gates(circuit: QuantumCircuit) -> Iterator[str]:
    for instruction in circuit.data:
        operation = instruction.operation
        if isinstance(operation, Gate | AnnotatedOperation | Clifford) or operation.name in (
            "barrier",
            "delay",
        ):
            continue
        definition = getattr(operation, "definition", None)
        yield from [operation.name] if definition is None else _not_gates(definition)


def _opened(circuit: QuantumCircuit) -> QuantumCircuit:
    """With sub-circuits written out. Qiskit goes by names, and would take one called rx for Rx."""
    opened = circuit.copy_empty_like()
    for instruction in circuit.data:
        operation = instruction.operation
        if type(operation) in (Gate, Instruction) and operation.definition is not None:
            opened.compose(_opened(operation.definition), instruction.qubits, inplace=True)
        else:
            opened.append(instruction)
    return opened


def to_basis_gates(circuit: QuantumCircuit) -> QuantumCircuit:
    """The same unitary and parameters, in the gates of `BASIS` alone."""
    if not isinstance(circuit, QuantumCircuit):
        raise UserError(f"Expected a Qiskit QuantumCircuit, not {type(circuit).__name__}.")
    check_qubits(circuit.num_qubits)
    if others := set(_not_gates(circuit)):
        what = "measurements" if "measure" in others else f"the instruction {others.pop()!r}"
        raise UserError(f"The circuit has {what}; give only the gates that prepare its state.")
    if not circuit.num_parameters:
        raise UserError("The circuit has no parameters; give it a Parameter for each input.")
    try:  # an ansatz does not start from |0…0⟩, so no idle qubit may be borrowed as a clean one
        translated = transpile(
            _opened(circuit), basis_gates=BASIS, optimization_level=0, qubits_initially_zero=False
        )
    except QiskitError as error:
        raise UserError(f"Qiskit cannot break the circuit into standard gates: {error}") from None
    in_basis = QuantumCircuit(circuit.num_qubits, global_phase=translated.global_phase)
    for instruction in translated.data:
        if isinstance(instruction.operation, Gate):
            qubits = [translated.find_bit(qubit).index for qubit in instruction.qubits]
            in_basis.append(instruction.operation, qubits)
    return in_basis
