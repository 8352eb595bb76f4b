"""Quantum devices: finding one by name, and fitting a measured circuit to its best qubits."""

import math
from functools import cache
from typing import Any

from qiskit import QuantumCircuit, transpile

from quarkring.errors import UserError

SNAPSHOTS = {"lima": "FakeLimaV2", "belem": "FakeBelemV2", "lagos": "FakeLagosV2"}
ATTEMPTS = 8


@cache
def _snapshot(name: str) -> Any:
    from qiskit_ibm_runtime import fake_provider

    return getattr(fake_provider, SNAPSHOTS[name])()


def find_device(noise: Any) -> Any:
    """The calibration snapshot of that name, or the Qiskit backend itself."""
    if hasattr(noise, "target"):
        if getattr(noise.options, "noise_model", None) and not noise.target.qubit_properties:
            raise UserError(
                "noise is taken from a backend's calibrations, and this simulator has only a noise "
                "model. To use that, give sampler=SamplerV2.from_backend(simulator) instead."
            )
        return noise
    name = str(noise).lower().rpartition("_")[2]  # ibmq_lima is lima
    if name not in SNAPSHOTS:
        raise UserError(
            f"noise is {noise!r}; it must be {', '.join(SNAPSHOTS)} or a Qiskit backend."
        )
    return _snapshot(name)


def snapshot_record(name: str | None) -> dict[str, str]:
    """Which device's noise a report is about, if any, and when it was calibrated."""
    if name is None:
        return {}
    return {
        "device": name,
        "calibrated": f"{find_device(name).properties().last_update_date:%Y-%m-%d}",
    }


def _infidelity(circuit: QuantumCircuit, device: Any) -> float:
    """−ln of the chance that no gate or measurement errs."""
    total = 0.0
    for instruction in circuit.data:
        qubits = tuple(circuit.find_bit(qubit).index for qubit in instruction.qubits)
        calibration = (device.target.get(instruction.name) or {}).get(qubits)
        total -= math.log1p(-min(getattr(calibration, "error", None) or 0, 0.999))
    return total


def for_device(circuit: QuantumCircuit, device: Any) -> QuantumCircuit:
    """The transpilation, of several seeded ones, whose gates and read-out err least."""
    if circuit.num_qubits > (device.num_qubits or math.inf):
        raise UserError(
            f"The circuit has {circuit.num_qubits} qubits and {device.name} has "
            f"{device.num_qubits}; use fewer qubits or features, or a larger device."
        )
    seeds = range(ATTEMPTS if device.coupling_map else 1)
    tries = (
        transpile(circuit, device, optimization_level=2, seed_transpiler=seed) for seed in seeds
    )
    return min(tries, key=lambda attempt: _infidelity(attempt, device))


def device_for(noise: Any, sampler: Any) -> Any:
    """The device that circuits are transpiled for: that of `noise`, or the sampler's, if any."""
    if noise is not None and sampler is not None:
        raise UserError("Give noise or a sampler, not both: a sampler has its backend's noise.")
    if noise is not None:
        return find_device(noise)
    # SamplerV2 has no common name for its backend.
    backend = getattr(sampler, "backend", getattr(sampler, "_backend", None))
    return backend() if callable(backend) else backend
