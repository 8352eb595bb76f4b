"""What a lattice file may compute: literals, arithmetic and calls to known names.

AT's text loaders hand the file's text to `eval`. While a file loads, `evaluate` stands in for it.
"""

import ast
import math
import operator
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Real
from typing import Any

import at
import numpy as np
from at.load import file_input, madx, matfile, reprfile
from at.load.parser import StrParameter

LONGEST_REPETITION = 100_000
NUMPY_TYPES = ("bool_", "float32", "float64", "int32", "int64", "str_", "uint8", "uint32")
# What AT writes into .m and .repr files. MAD and Elegant bring tables of their own.
KNOWN_NAMES: dict[str, Any] = {
    **dict.fromkeys(("nan", "NaN"), math.nan),
    **dict.fromkeys(("inf", "Inf"), math.inf),
    **{name: getattr(np, name) for name in NUMPY_TYPES},
    "pi": math.pi,
    "array": np.array,
    "Particle": at.Particle,
}
NUMPY_NAMES = {**KNOWN_NAMES, "True_": True, "False_": False}

_loading = threading.Lock()


class ForbiddenExpression(Exception):
    """Neither a ValueError nor a KeyError: on those, AT skips the line and carries on."""


def _multiply(left: Any, right: Any) -> Any:
    # A whole number times an element or a line repeats it.
    for count, item in ((left, right), (right, left)):
        if isinstance(count, int) and isinstance(item, str | tuple | list | dict):
            size = 1 if isinstance(item, dict) else len(item)
            if count * size > LONGEST_REPETITION:
                raise ForbiddenExpression(f"a repetition of {count} is too long")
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
        if not name.startswith("__"):
            for scope in reversed(scopes):
                if name in scope:
                    return scope[name]
            # AT reads the name out of this wording, to postpone the statement until it is defined.
            raise NameError(f"name '{name}' is not defined")
        raise ForbiddenExpression(f"{name} is not a name that a lattice may use")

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
            case ast.Attribute(ast.Name(owner), name) if owner != "np" and name[0] != "_":
                # MAD's `element->attribute`, which may be a deferred expression.
                found = getattr(look_up(owner), name)
                found = found.value if isinstance(found, StrParameter) else found
                if isinstance(found, Real):
                    return found
            case ast.Call(ast.Name() | ast.Attribute() as function, arguments, keywords) if all(
                keyword.arg for keyword in keywords
            ):
                named = {str(keyword.arg): value(keyword.value) for keyword in keywords}
                return value(function)(*map(value, arguments), **named)
        raise ForbiddenExpression(f"{ast.unparse(node)[:80]!r} is more than arithmetic")

    return value(ast.parse(text.strip(), mode="eval").body)


def _evaluate_data(text: str, _module: Any = None, classes: Mapping[str, Any] | None = None) -> Any:
    """For .m and .repr files, where AT would offer all of its module's globals."""
    return evaluate(text, KNOWN_NAMES, classes or {})


@contextmanager
def without_eval() -> Iterator[None]:
    """Shadow the built-in `eval` in each of AT's modules that calls it."""
    stand_ins: dict[Any, Callable[..., Any]] = {
        matfile: _evaluate_data,
        reprfile: _evaluate_data,
        file_input: evaluate,
        madx: evaluate,
    }
    with _loading:
        for module, stand_in in stand_ins.items():
            module.eval = stand_in
        try:
            yield
        finally:
            for module in stand_ins:
                del module.eval
