"""The aperture paper's figure 9: a GHZ state's counts, ideal and with a device's noise."""

from pathlib import Path

import numpy as np
import pandas as pd
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator

from quarkring.quantum.noise.devices import find_device, for_device, snapshot_record
from quarkring.report.style import BLACK, GUIDE, figure
from quarkring.studies.circuits import draw_circuit

DEVICE, SHOTS, QUBITS = "belem", 1024, 3


def _ghz() -> QuantumCircuit:
    circuit = QuantumCircuit(QUBITS)
    circuit.h(0)
    for qubit in range(1, QUBITS):
        circuit.cx(qubit - 1, qubit)
    return circuit


def counts(seed: int) -> pd.DataFrame:
    circuit, device = _ghz().measure_all(inplace=False), find_device(DEVICE)
    noisy = "{device}, simulated from its calibration of {calibrated}"
    rows = []
    for name, simulator, fitted in (
        ("ideal", AerSimulator(), circuit),
        (
            noisy.format(**snapshot_record(DEVICE)),
            AerSimulator.from_backend(device),
            for_device(circuit, device),
        ),
    ):
        found = simulator.run(fitted, shots=SHOTS, seed_simulator=seed).result().get_counts()
        outcomes = (f"{number:0{QUBITS}b}" for number in range(2**QUBITS))
        rows += [(name, f"|{bits}⟩", found.get(bits, 0)) for bits in outcomes]
    table = pd.DataFrame(rows, columns=["device", "outcome", "count"])
    return table.assign(count_err=np.sqrt(table["count"] * (1 - table["count"] / SHOTS)))


def plot_counts(path: str | Path, table: pd.DataFrame) -> None:
    with figure(path, 9, 3.3) as canvas:
        diagram, axes = canvas.subplots(1, 2, width_ratios=[1, 2.1])
        draw_circuit(_ghz().measure_all(inplace=False), BLACK, diagram)
        devices = table.groupby("device", sort=False)
        for (name, rows), shift, shade in zip(devices, (-0.2, 0.2), ("0.78", GUIDE), strict=True):
            place = np.arange(len(rows)) + shift
            bars = axes.bar(
                place, rows["count"], 0.38, yerr=rows["count_err"], color=shade, label=name
            )
            axes.bar_label(bars, size=7, padding=1)
        axes.set_xticks(range(len(rows)), rows["outcome"])
        axes.set(xlabel="outcome", ylabel=f"counts in {SHOTS:,} shots", ymargin=0.1)
        axes.grid(visible=False, axis="x")
        axes.legend(loc="upper center")
