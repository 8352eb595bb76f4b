"""The continuous-variable kernel: one mode a feature, displaced and squeezed in turn."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from quarkring.errors import UserError, check_choice, check_count
from quarkring.quantum.gaussian import coherent, squeezed
from quarkring.quantum.gaussian import reference as gaussian_reference
from quarkring.quantum.kernel import ENGINES, Kernel, per_feature
from quarkring.quantum.limits import BETA, DEPTH, GAMMA, MAX_DEPTH, MAX_SQUEEZED_MODES


@dataclass(eq=False)
class GaussianKernel(Kernel):
    """The overlap of Gaussian states, with no cut-off in photon number.

    From the vacuum, `depth` operations alternate, starting with D:

    - D displaces mode i by `beta`·xᵢ;
    - S squeezes modes i and i + 1 (mod n) together by `gamma`·xᵢ, for each i in order.

    Depth 1 is exp(−β²‖x − y‖²). `engine="reference"` computes everything with thewalrus.
    `beta` and `gamma` may also have one value for each mode. `shots`, `scale` and `dtype` are as
    in `CircuitKernel`.
    """

    depth: int = DEPTH
    beta: Any = BETA
    gamma: Any = GAMMA
    engine: str = "fast"
    shots: int | None = None
    random_state: Any = None
    scale: Any = 1.0
    dtype: Any = "float32"

    library = "thewalrus"

    @property
    def tile(self) -> int:
        return 512 if self.depth == 1 and self.engine == "fast" else 128

    @property
    def rounding(self) -> float:
        return super().rounding * (1 if self.depth == 1 else 5)

    def _embed_in_double(self, rows: np.ndarray) -> Any:
        return self._embed(rows, double=True)

    def _embed(self, rows: np.ndarray, double: bool = False) -> Any:
        check_count("depth", self.depth, most=MAX_DEPTH)
        check_choice("engine", self.engine, ENGINES)
        beta = per_feature("beta", self.beta, rows.shape[1])
        gamma = per_feature("gamma", self.gamma, rows.shape[1])
        if self.engine == "reference":
            return gaussian_reference.states(rows, self.depth, beta, gamma)
        if self.depth == 1:
            return coherent.states(rows, beta, double)
        if rows.shape[1] > MAX_SQUEEZED_MODES:
            raise UserError(
                f"{rows.shape[1]} features are more than the {MAX_SQUEEZED_MODES} modes that a "
                "Gaussian map deeper than 1 takes; keep fewer principal components."
            )
        return squeezed.states(rows, self.depth, beta, gamma, double, self.wants_float64)

    def _overlaps(self, left: Any, right: Any, double: bool) -> np.ndarray:
        if self.engine == "reference":
            return gaussian_reference.overlaps(left, right)
        return (coherent if self.depth == 1 else squeezed).overlaps(left, right, double)
