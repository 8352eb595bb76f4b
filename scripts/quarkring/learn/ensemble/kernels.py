"""From a kernel's settings to the kernel, which is imported by name as models are."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

_KERNELS = {
    "gaussian": ("quarkring.quantum.gaussian.kernel", "GaussianKernel"),
    "qubit": ("quarkring.quantum.qubit.kernel", "QubitKernel"),
    "circuit": ("quarkring.quantum.qubit.user_circuits", "stored_kernel"),
}
KERNEL_MODULES = [module for module, _ in _KERNELS.values()]


def kernel_module(settings: Mapping[str, Any]) -> str:
    return _KERNELS[settings["map"]][0]


def make_kernel(settings: Mapping[str, Any], state: Mapping[str, Any]) -> Any:
    """`state` is what the `pca` rule stored, which includes a user's own circuit."""
    arguments = dict(settings) | ({"circuit": state["circuit"]} if "circuit" in state else {})
    module, name = _KERNELS[arguments.pop("map")]
    return getattr(import_module(module), name)(**arguments)
