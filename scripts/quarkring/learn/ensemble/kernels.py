"""From a kernel's settings to the kernel, which is imported by name as models are."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

_KERNELS = {
    "gaussian": ("quarkring.quantum.gaussian.kernel", "GaussianKernel"),
    "qubit": ("quarkring.quantum.qubit.kernel", "QubitKernel"),
    "circuit": ("quarkring.quantum.qubit.user_circuits", "stored_kernel"),
    "states": ("quarkring.quantum.gaussian.user_states", "stored_kernel"),
}
SETS, TRACK_ENCODING = "quarkring.quantum.sets", "quarkring.tagging.track_tagger.encoding"
KERNEL_MODULES = [*(module for module, _ in _KERNELS.values()), SETS, TRACK_ENCODING]


def kernel_module(settings: Mapping[str, Any]) -> str:
    return _KERNELS[settings["map"]][0]


def make_kernel(settings: Mapping[str, Any], state: Mapping[str, Any]) -> Any:
    """`state` is what the `pca` rule stored, which includes a user's own circuit."""
    arguments = dict(settings) | ({"circuit": state["circuit"]} if "circuit" in state else {})
    (module, name), sets = _KERNELS[arguments.pop("map")], arguments.pop("sets", None)
    kernel = getattr(import_module(module), name)(**arguments)
    if not sets:
        return kernel
    chosen = {"landmarks": state["sets/landmarks"]} if "sets/landmarks" in state else {}
    return import_module(SETS).SetKernel(kernel, **sets | chosen)
