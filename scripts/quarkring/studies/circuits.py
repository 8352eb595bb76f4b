"""Each model's circuit, as a drawing and as a table of gates."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from qiskit import QuantumCircuit

from quarkring.learn.archive import Arrays
from quarkring.learn.preprocessing import Preprocessing
from quarkring.quantum.qubit.circuits import to_basis_gates
from quarkring.registry import make_kernel, model_module
from quarkring.report.style import figure, wrapped
from quarkring.studies.diagram import SPACING, Gate, draw, lay_out

DRAWN_MODES = 5


def _in_layers(circuit: QuantumCircuit) -> list[Any]:
    """The same gates in an order that reads well: those on one qubit, those on two, and again."""
    reached, placed = dict.fromkeys(circuit.qubits, 0), []
    for instruction in circuit.data:
        layer = max(reached[qubit] for qubit in instruction.qubits)
        layer += layer % 2 != (len(instruction.qubits) > 1)
        reached |= dict.fromkeys(instruction.qubits, layer)
        placed.append((layer, instruction))
    return [instruction for _, instruction in sorted(placed, key=lambda pair: pair[0])]


def qubit_gates(circuit: QuantumCircuit, data: Collection[Any] = ()) -> Iterator[Gate]:
    """Of a circuit whose gates have at most one control. `data` are the features' parameters."""
    for instruction in _in_layers(circuit):
        *controls, target = (circuit.find_bit(qubit).index for qubit in instruction.qubits)
        angles = instruction.operation.params
        used = {each for angle in angles for each in getattr(angle, "parameters", ())}
        yield Gate(
            instruction.name[len(controls) :].capitalize(),
            (target,),
            next(iter(controls), None),
            ", ".join(f"{a:.6g}" if isinstance(a, float) else str(a) for a in angles),
            not used.isdisjoint(data),
        )


def _mode_gates(modes: int, depth: int) -> Iterator[Gate]:
    for operation in range(depth):
        for i in range(modes):
            if operation % 2 == 0:
                yield Gate("D", (i,), None, f"βx[{i}]", True)
            else:
                yield Gate("S", tuple({i: 0, (i + 1) % modes: 0}), None, f"γx[{i}]", True)


def model_circuit(settings: Mapping[str, Any], arrays: Arrays) -> tuple[list[Gate], list[str], str]:
    """Its gates, its wires' names, and a few words on its size."""
    features = Preprocessing.from_state(arrays).width
    if settings["type"] == "vqc":
        model = model_module(settings).restored(settings, arrays).model_
        qubits, encoder = model.qubits, model.encoder
        gates = [Gate("amplitudes", tuple(range(qubits)), None, "x / ‖x‖", True)]
        gates = list(qubit_gates(encoder, set(encoder.parameters))) if model.by_angle else gates
        gates += [*qubit_gates(model.ansatz.assign_parameters(arrays["weights"]))]
        gates += [Gate("measure", (0,))]
        size = f"{features} features on {qubits} qubits, {len(model.weights)} trained angles"
    elif settings["kernel"]["map"] == "gaussian":
        depth, modes = settings["kernel"]["depth"], min(features, DRAWN_MODES)
        size = f"depth {depth} on {features} modes" + f", drawn for {modes}" * (modes < features)
        return list(_mode_gates(modes, depth)), [f"mode {i}" for i in range(modes)], size
    else:
        circuit = to_basis_gates(make_kernel(settings["kernel"], arrays).template(features))
        gates, qubits = list(qubit_gates(circuit, set(circuit.parameters))), circuit.num_qubits
        size = f"{features} features on {qubits} qubits, {len(gates):,} gates"
    return gates, [f"qubit {i}" for i in range(qubits)], size


def gate_table(gates: list[Gate]) -> pd.DataFrame:
    table = pd.DataFrame(gates).rename(columns={"name": "gate"}).astype({"control": "Int64"})
    return table.assign(targets=[" ".join(map(str, gate.targets)) for gate in gates])


def plot_circuit(
    path: str | Path, gates: list[Gate], wires: list[str], title: str, colour: str
) -> None:
    width = max(4.5, SPACING * (lay_out(gates, len(wires))[1] + 2.2))
    with figure(path, width, SPACING * len(wires) + 0.45) as canvas:
        draw(canvas.subplots(), gates, wires, colour)
        canvas.suptitle(wrapped(title, int(13 * width)), size="large")
