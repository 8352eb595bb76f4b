"""A researcher's own circuit: built once from their Python file, then kept as Qiskit's QPY."""

import inspect
import io
import runpy
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from qiskit import QuantumCircuit, qpy

from quarkring.errors import UserError
from quarkring.quantum.qubit.circuit_kernel import CircuitKernel
from quarkring.quantum.qubit.circuits import to_basis_gates


def build(source: Mapping[str, Any], size: int) -> np.ndarray:
    """Call `source["function"]` of its `file`, with `size` if it takes one, and its `options`."""
    path, name, options = source["file"], source["function"], source["options"]
    sys.path.insert(0, str(Path(path).resolve().parent))  # for modules that lie beside it
    try:
        defined = runpy.run_path(path)
        if not callable(function := defined.get(name)):
            functions = [key for key, value in defined.items() if inspect.isfunction(value)]
            raise UserError(
                f"there is no such function; the file has {', '.join(functions) or 'none'}."
            )
        wanted = [key for key in inspect.signature(function).parameters if key not in options]
        circuit = function(*[size] * bool(wanted), **options)
        to_basis_gates(circuit)  # for its refusals, while the file can be named
    except Exception as error:
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == path]
        place = f", line {lines[-1]}" if lines else ""
        cause = error if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
        raise UserError(f"{path}:{name}{place}: {cause}") from None
    file = io.BytesIO()
    qpy.dump(circuit, file)
    return np.frombuffer(file.getvalue(), np.uint8)


def restore(stored: np.ndarray) -> QuantumCircuit:
    return qpy.load(io.BytesIO(stored.tobytes()))[0]


def stored_kernel(circuit: np.ndarray, **arguments: Any) -> CircuitKernel:
    return CircuitKernel(restore(circuit), **arguments)
