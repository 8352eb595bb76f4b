"""A circuit as a drawing and as a table of gates. Its free parameters are the features."""

from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from qiskit.circuit import CircuitInstruction, ControlledGate, Gate, QuantumCircuit

from quarkring.report.style import save, tint, use_style, wrapped

DRAWN_COLUMNS = 22  # what follows is left to the table


def _in_layers(circuit: QuantumCircuit) -> list[CircuitInstruction]:
    """The same gates in an order that reads well: those on one qubit, those on two, and again."""
    reached, placed = dict.fromkeys(circuit.qubits, 0), []
    for instruction in circuit.data:
        layer = max(reached[qubit] for qubit in instruction.qubits)
        layer += layer % 2 != (len(instruction.qubits) > 1)
        reached |= dict.fromkeys(instruction.qubits, layer)
        placed.append((layer, instruction))
    return [instruction for _, instruction in sorted(placed, key=lambda pair: pair[0])]


def gate_table(circuit: QuantumCircuit) -> pd.DataFrame:
    """Of a circuit whose gates have at most one control."""
    rows = []
    for instruction in _in_layers(circuit):
        gate, wires = instruction.operation, [circuit.find_bit(q).index for q in instruction.qubits]
        controlled = isinstance(gate, ControlledGate)
        angles = (f"{a:.6g}" if isinstance(a, float) else str(a) for a in gate.params)
        rows.append(
            {
                "gate": gate.name[controlled:].capitalize(),
                "targets": " ".join(map(str, wires[controlled:])),
                "control": wires[0] if controlled else None,
                "parameters": ", ".join(angles),
                "takes_data": instruction.is_parameterized(),
            }
        )
    return pd.DataFrame(rows).astype({"control": "Int64"})


def _beginning(circuit: QuantumCircuit) -> QuantumCircuit:
    """The gates that fit in a drawing. Trained angles are left to the table, as they are long."""
    part, columns = circuit.copy_empty_like(), [0] * circuit.num_qubits
    part.global_phase = 0
    for instruction in _in_layers(circuit):
        wires = [circuit.find_bit(qubit).index for qubit in instruction.qubits]
        crossed = slice(min(wires), max(wires) + 1)
        if (column := max(columns[crossed]) + 1) > DRAWN_COLUMNS:
            break
        columns[crossed] = [column] * len(columns[crossed])
        trained = instruction.name == "u" and not instruction.is_parameterized()
        part.append(instruction.replace(Gate("U", 1, [])) if trained else instruction)
    return part


def draw_circuit(circuit: QuantumCircuit, colour: str, axes: Axes | None = None) -> Figure:
    """With Qiskit's drawer, which colours by name: gates that take the features are shaded."""
    shaded = {each.name for each in circuit.data if each.is_parameterized()}
    faces = dict.fromkeys(shaded, to_hex(tint(colour, 0.75)))
    style: dict[str, Any] = {
        "name": "bw",
        "displaycolor": {n: (face, "#000000") for n, face in faces.items()},
    }
    with mpl.rc_context({"text.parse_math": True}):  # Qiskit writes its labels in TeX
        return circuit.draw("mpl", scale=0.7, ax=axes, style=style, fold=-1, idle_wires=True)


def plot_circuit(path: str | Path, circuit: QuantumCircuit, title: str, colour: str) -> None:
    part = _beginning(circuit)
    title += "; only the first gates are drawn" if len(part) < len(circuit) else ""
    with use_style():
        canvas = draw_circuit(part, colour)
        canvas.axes[0].set_title(wrapped(title, 110))
        save(canvas, path, bbox_inches="tight")
