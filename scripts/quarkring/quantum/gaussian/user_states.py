"""A researcher's own Gaussian states in the workflow, where every job calls their function."""

from typing import Any

import numpy as np

from quarkring.errors import UserError
from quarkring.quantum.gaussian.own_states import GaussianStateKernel
from quarkring.quantum.user_functions import Source, blamed_on, load_function


def build(source: Source, size: int) -> np.ndarray:
    """The overlaps of a few fixed rows, by which the function is known again."""
    kernel = _kernel(source, dtype="float64", hbar=source["hbar"])
    rows = np.random.default_rng(0).uniform(0.01, 0.3, (4, size))
    return np.append(size, kernel(rows))


def stored_kernel(circuit: np.ndarray, source: Source, **arguments: Any) -> GaussianStateKernel:
    """`circuit` is what `build` gave when the model was trained."""
    if not np.allclose(build(source, int(circuit[0])), circuit, rtol=1e-6, atol=1e-9):
        raise UserError(
            f"{source['file']}:{source['function']} gives other states than those on which the "
            "model was trained. Restore that function, and let it use no random numbers."
        )
    return _kernel(source, hbar=source["hbar"], **arguments)


def _kernel(source: Source, **arguments: Any) -> GaussianStateKernel:
    with blamed_on(source):
        function = load_function(source)

    def state(row: np.ndarray) -> Any:
        with blamed_on(source):
            return function(row, **source["options"])

    return GaussianStateKernel(state, **arguments)
