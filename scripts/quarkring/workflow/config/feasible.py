"""Refusing, before any job starts, a model whose circuit cannot take its data."""

from quarkring.errors import UserError
from quarkring.quantum.limits import DEVICE_QUBITS, MAX_MEASURED_ROWS, MAX_QUBITS, qubits_for
from quarkring.workflow.config.specs import EnsembleSpec, QubitSpec, Spec, VQCSpec


def check_feasible(spec: Spec, features: int | None, key: str) -> None:
    """`features` is None where only the user's files can tell; the jobs then check."""
    pca = getattr(spec, "pca", None)
    if pca and features and pca > features:
        raise UserError(f"{key}.pca: {pca} is more than the data's {features} features.")
    width = pca or features
    if isinstance(spec, EnsembleSpec):
        kernel = spec.kernel
        if not kernel.exact and spec.events_per_member > MAX_MEASURED_ROWS:
            raise UserError(
                f"{key}.events_per_member: a kernel with shots or noise takes at most "
                f"{MAX_MEASURED_ROWS:,}; use more members instead."
            )
        if isinstance(kernel, QubitSpec):
            _check_device(kernel.qubits, kernel.noise, f"{key}.kernel", "lower qubits")
            if width and kernel.layers != "auto" and kernel.qubits * kernel.layers < width:
                raise UserError(
                    f"{key}.kernel.layers: {kernel.layers} layers on {kernel.qubits} qubits are "
                    f"too few for {width} features; use {-(-width // kernel.qubits)}, or set pca."
                )
    if isinstance(spec, VQCSpec) and width:
        qubits = qubits_for(width, spec.encoding)
        if qubits > MAX_QUBITS:
            raise UserError(
                f"{key}.pca: angle encoding of {width} features takes as many qubits; keep at most "
                f"{MAX_QUBITS} components, or use amplitude encoding."
            )
        _check_device(qubits, spec.noise, key, "use a smaller dataset, pca or amplitude encoding")


def _check_device(qubits: int, noise: str | None, key: str, remedy: str) -> None:
    if noise and qubits > DEVICE_QUBITS[noise]:
        raise UserError(
            f"{key}.noise: the circuit has {qubits} qubits and {noise} has "
            f"{DEVICE_QUBITS[noise]}; {remedy}."
        )
