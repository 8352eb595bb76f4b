"""The circuit of a trained variational classifier, for drawing."""

from qiskit.circuit import Gate, Parameter, QuantumCircuit

from quarkring.learn.archive import Arrays
from quarkring.learn.model import Settings
from quarkring.learn.vqc.model import VQCModel


def model_circuit(settings: Settings, state: Arrays) -> tuple[QuantumCircuit, str]:
    """The circuit, whose free parameters are the features, and a few words on its size."""
    vqc = VQCModel(settings, [], state).estimator
    parts, qubits = vqc.model_, vqc.model_.qubits
    circuit = QuantumCircuit(qubits, 1)
    trained = dict(zip(parts.weights, vqc.weights_, strict=True))
    if parts.by_angle:
        circuit.compose(parts.encoder, inplace=True)
    else:
        circuit.append(Gate("amplitudes", qubits, [Parameter("x")]), range(qubits))
    circuit.compose(parts.with_features().assign_parameters(trained, strict=False), inplace=True)
    circuit.measure(0, 0)
    size = f"{vqc.n_features_in_} features on {qubits} qubits, {len(vqc.weights_)} trained angles"
    return circuit, size
