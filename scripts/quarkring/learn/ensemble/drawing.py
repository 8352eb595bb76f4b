"""The circuit of an ensemble's kernel, for drawing."""

from qiskit.circuit import Gate, ParameterVector, QuantumCircuit, QuantumRegister

from quarkring.learn.archive import Arrays
from quarkring.learn.ensemble.kernels import make_kernel
from quarkring.learn.model import Settings
from quarkring.learn.preprocessing import Preprocessing
from quarkring.quantum.qubit.circuits import to_basis_gates

DRAWN_MODES = 5


def model_circuit(settings: Settings, state: Arrays) -> tuple[QuantumCircuit, str]:
    """The circuit, whose free parameters are the features, and a few words on its size."""
    features, kernel = Preprocessing.from_state(state).width, settings["kernel"]
    if kernel["map"] == "gaussian":
        modes = min(features, DRAWN_MODES)
        part = f", drawn for {modes}" if modes < features else ""
        return _modes(modes, kernel["depth"]), f"depth {kernel['depth']} on {features} modes{part}"
    circuit = to_basis_gates(make_kernel(kernel | {"sets": None}, state).template(features))
    return circuit, f"{features} features on {circuit.num_qubits} qubits, {len(circuit):,} gates"


def _modes(modes: int, depth: int) -> QuantumCircuit:
    """Qiskit's drawer takes any named gate, so its wires can stand for modes."""
    circuit = QuantumCircuit(QuantumRegister(modes, "mode"))
    displacements, squeezings = (ParameterVector(name, modes) for name in ("βx", "γx"))
    for operation in range(depth):
        for i in range(modes):
            if operation % 2 == 0:
                circuit.append(Gate("D", 1, [displacements[i]]), [i])
            else:
                pair = list(dict.fromkeys([i, (i + 1) % modes]))
                circuit.append(Gate("S", len(pair), [squeezings[i]]), pair)
    return circuit
