"""What a lattice file may compute: literals, arithmetic and calls to known names."""

import ast
import math
import operator
from collections.abc import Callable, Mapping, Sized
from typing import Any

import at
import numpy as np

NUMPY_TYPES = ("bool_", "float32", "float64", "int32", "int64", "str_", "uint8", "uint32")
# What AT writes into .m and .repr files.
KNOWN_NAMES: dict[str, Any] = {
    **dict.fromkeys(("nan", "NaN"), math.nan),
    **dict.fromkeys(("inf", "Inf"), math.inf),
    **{name: getattr(np, name) for name in NUMPY_TYPES},
    "pi": math.pi,
    "array": np.array,
    "Particle": at.Particle,
}
NUMPY_NAMES = {**KNOWN_NAMES, "True_": True, "False_": False}


class ForbiddenExpression(Exception):
    """The text is code, and not a value."""


def _multiply(left: Any, right: Any) -> Any:
    if isinstance(left, Sized) or isinstance(right, Sized):
        raise ForbiddenExpression("only numbers may be multiplied")
    return left * right


OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: _multiply,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,  # in floating point, where 9^9^9 overflows at once
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}


def evaluate(text: str, *scopes: Mapping[str, Any]) -> Any:
    """The value of an expression whose names are in `scopes`, the last taking precedence."""

    def look_up(name: str) -> Any:
        for scope in reversed(scopes):
            if name in scope:
                return scope[name]
        raise NameError(f"{name} is not defined", name=name)

    def value(node: ast.AST) -> Any:
        match node:
            case ast.Constant(constant):
                return constant
            case ast.Name(name):
                return look_up(name)
            case ast.Tuple(items):
                return tuple(map(value, items))
            case ast.List(items):
                return list(map(value, items))
            case ast.Dict(keys, items) if None not in keys:
                return {
                    value(key): value(item) for key, item in zip(keys, items, strict=True) if key
                }
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                return OPERATORS[type(op)](value(operand))
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                return OPERATORS[type(op)](value(left), value(right))
            case ast.Attribute(ast.Name("np"), name) if name in NUMPY_NAMES:
                return NUMPY_NAMES[name]
            case ast.Call(ast.Name() | ast.Attribute() as function, arguments, keywords) if all(
                keyword.arg for keyword in keywords
            ):
                named = {str(keyword.arg): value(keyword.value) for keyword in keywords}
                return value(function)(*map(value, arguments), **named)
        raise ForbiddenExpression(f"{ast.unparse(node)[:80]!r} is more than arithmetic")

    return value(ast.parse(text.strip(), mode="eval").body)
