"""A researcher's own circuit: built once from their Python file, then kept as Qiskit's QPY."""

import inspect
import io
from annotationlib import Format
from collections.abc import Mapping
from typing import Any

import numpy as np
from qiskit import QuantumCircuit, qpy

from quarkring.quantum.qubit.circuit_kernel import CircuitKernel
from quarkring.quantum.qubit.circuits import to_basis_gates
from quarkring.quantum.user_functions import blamed_on, load_function


def build(source: Mapping[str, Any], size: int) -> np.ndarray:
    """Call `source["function"]` of its `file`, with `size` if it takes one, and its `options`."""
    with blamed_on(source):
        function, options = load_function(source), source["options"]
        # An annotation may name a type that the user's file imports only for type checkers.
        signature = inspect.signature(function, annotation_format=Format.STRING)
        wanted = [key for key in signature.parameters if key not in options]
        circuit = function(*[size] * bool(wanted), **options)
        to_basis_gates(circuit)  # for its refusals, while the file can be named
    file = io.BytesIO()
    qpy.dump(circuit, file)
    return np.frombuffer(file.getvalue(), np.uint8)


def restore(stored: np.ndarray) -> QuantumCircuit:
    return qpy.load(io.BytesIO(stored.tobytes()))[0]


def stored_kernel(circuit: np.ndarray, **arguments: Any) -> CircuitKernel:
    return CircuitKernel(restore(circuit), **arguments)
