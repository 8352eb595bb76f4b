"""The angles of a circuit's gates as functions of its parameters, for many rows at once."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from qiskit.circuit import Parameter, ParameterExpression

from quarkring.errors import UserError


class Angles:
    """`multiples` times `expressions`, each of which is built from some of `parameters`."""

    def __init__(
        self,
        parameters: Sequence[Parameter],
        expressions: Sequence[ParameterExpression],
        multiples: Sequence[float] | float = 1.0,
    ) -> None:
        self.parameters, self.expressions = list(parameters), list(expressions)
        self.multiples = np.broadcast_to(multiples, len(expressions))
        column = {parameter: index for index, parameter in enumerate(parameters)}
        all_symbols = all(expression.is_symbol() for expression in expressions)
        self.columns = (
            [column[next(iter(e.parameters))] for e in expressions] if all_symbols else None
        )

    def __len__(self) -> int:
        return len(self.expressions)

    def __reduce__(self) -> tuple[Any, ...]:
        return Angles, (self.parameters, self.expressions, self.multiples)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """[…, angle] for values […, parameter]."""
        if self.columns is not None:
            return values[..., self.columns] * self.multiples
        with np.errstate(all="ignore"):
            found = self._function(*np.moveaxis(values.astype(float), -1, 0))
        angles = np.stack([np.broadcast_to(angle, values.shape[:-1]) for angle in found], axis=-1)
        if not np.isfinite(angles).all():
            culprit = self.expressions[np.argwhere(~np.isfinite(angles))[0, -1]]
            raise UserError(
                f"The circuit's angle {culprit} is undefined for some rows; rescale them."
            )
        return angles.real * self.multiples

    def jacobian(self, values: np.ndarray) -> np.ndarray:
        """[angle, parameter] at one list of values."""
        if self.columns is not None:
            return np.eye(len(values))[self.columns] * self.multiples[:, None]
        steps = 1e-6 * np.eye(len(values))
        return (self(values + steps) - self(values - steps)).T / 2e-6

    @cached_property
    def _function(self) -> Any:
        import sympy

        symbols = [parameter.sympify() for parameter in self.parameters]
        return sympy.lambdify(
            symbols, [e.sympify() for e in self.expressions], "numpy", dummify=True
        )


def circular(angles: np.ndarray) -> np.ndarray:
    """[…, angle, cos or sin]."""
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1).astype(np.float32)
