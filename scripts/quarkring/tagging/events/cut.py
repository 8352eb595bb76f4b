"""A selection of rows, such as `5.27 < Mbc < 5.29 and abs(deltaE) < 0.1`.

The text is parsed and walked, never executed. As in basf2, a comparison with NaN is false, but
for `!=`.
"""

import ast
import operator
import re
from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow.compute as pc

from quarkring.errors import UserError
from quarkring.tagging.events.files import EventBatch, is_text

Term = Callable[[EventBatch], Any]

_ARITHMETIC = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.float_power,
}
_COMPARISONS = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_TESTS = {"isnan": np.isnan, "isinf": np.isinf, "isinfinity": np.isinf}
_WORDS = {"&": " and ", "|": " or ", "!": " not ", "[": "(", "]": ")", "^": "**"}
_TOKEN = re.compile(
    r"""`([^`]+)`|("[^"]*"|'[^']*')|(&&?|\|\|?|!(?!=)|[\[\]^])|\b(AND|OR|NOT)\b|\s"""
)
_SYNTAX = (
    "A cut holds columns, numbers, + - * / **, comparisons, and, or, not, abs(), isnan() and "
    "isinf(). Put a name that has brackets or spaces in `backquotes`."
)


class Cut:
    def __init__(self, text: str) -> None:
        self.text = text
        self.columns: list[str] = []
        self._backquoted: dict[str, str] = {}
        try:
            tree = ast.parse(_TOKEN.sub(self._translate, text).strip(), mode="eval")
        except (SyntaxError, ValueError):
            raise UserError(f'tagging.cut "{text}" cannot be parsed. {_SYNTAX}') from None
        self._passes = self._condition(tree.body)
        if not self.columns:
            raise UserError(f'tagging.cut "{text}" names no column. {_SYNTAX}')

    def __call__(self, batch: EventBatch) -> np.ndarray:
        """A mask of the rows that pass."""
        with np.errstate(all="ignore"):
            return np.asarray(self._passes(batch), bool)

    def _translate(self, token: re.Match[str]) -> str:
        name, string, symbol, word = token.groups()
        if name:
            placeholder = f"_backquoted_{len(self._backquoted)}"
            self._backquoted[placeholder] = name
            return f" {placeholder} "
        return string or (_WORDS[symbol[0]] if symbol else word.lower() if word else " ")

    def _column(self, identifier: str) -> str:
        name = self._backquoted.get(identifier, identifier)
        self.columns.append(name)
        return name

    def _condition(self, node: ast.expr) -> Term:
        match node:
            case ast.BoolOp(op, values):
                join = np.logical_and if isinstance(op, ast.And) else np.logical_or
                return _joined(join, [self._condition(value) for value in values])
            case ast.UnaryOp(ast.Not(), operand):
                return _applied(np.logical_not, self._condition(operand))
            case ast.Compare(left, ops, rights) if all(type(op) in _COMPARISONS for op in ops):
                pairs = zip(ops, pairwise([left, *rights]), strict=True)
                return _joined(np.logical_and, [self._comparison(op, *pair) for op, pair in pairs])
            case ast.Call(ast.Name(name), [argument], []) if name.lower() in _TESTS:
                return _applied(_TESTS[name.lower()], self._number(argument))
            case ast.Name():
                # A flag such as isSignal, which is NaN where there is no match.
                return _applied(lambda flag: np.abs(flag) > 0, self._number(node))
        raise self._refusal(node, "a condition")

    def _comparison(self, op: ast.cmpop, left: ast.expr, right: ast.expr) -> Term:
        match op, left, right:
            case (ast.Eq() | ast.NotEq(), ast.Name(name), ast.Constant(str(text))) | (
                ast.Eq() | ast.NotEq(),
                ast.Constant(str(text)),
                ast.Name(name),
            ):
                column, wanted = self._column(name), isinstance(op, ast.Eq)
                return lambda batch: _equals_text(batch, column, text) == wanted
        return _applied(_COMPARISONS[type(op)], self._number(left), self._number(right))

    def _number(self, node: ast.expr) -> Term:
        match node:
            case ast.Constant(int() | float() as value):
                return lambda _: float(value)
            case ast.Name("inf" | "infinity"):
                return lambda _: np.inf
            case ast.Name(name):
                column = self._column(name)
                return lambda batch: _floats(batch.numbers(column))
            case ast.UnaryOp(ast.USub(), operand):
                return _applied(operator.neg, self._number(operand))
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._number(operand)
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                return _applied(_ARITHMETIC[type(op)], self._number(left), self._number(right))
            case ast.Call(ast.Name("abs"), [argument], []):
                return _applied(abs, self._number(argument))
        raise self._refusal(node, "a number or a column")

    def _refusal(self, node: ast.expr, wanted: str) -> UserError:
        part = re.sub(r"_backquoted_\d+", self._as_written, ast.unparse(node))
        return UserError(f'In tagging.cut "{self.text}", {part} is not {wanted}. {_SYNTAX}')

    def _as_written(self, placeholder: re.Match[str]) -> str:
        return f"`{self._backquoted.get(placeholder[0], placeholder[0])}`"


def _applied(function: Callable[..., Any], *terms: Term) -> Term:
    return lambda batch: function(*(term(batch) for term in terms))


def _joined(join: np.ufunc, terms: list[Term]) -> Term:
    return lambda batch: reduce(join, (term(batch) for term in terms))


def _floats(values: np.ndarray) -> np.ndarray:
    # float32 stays, so that `x == 0.1` holds for a float32 0.1 as it does once exported to CSV.
    return values if values.dtype.kind == "f" else values.astype(np.float64)


def _equals_text(batch: EventBatch, name: str, text: str) -> np.ndarray:
    column = batch.column(name)
    if not is_text(column):
        raise UserError(
            f'tagging.cut compares "{name}" with the text "{text}", but in {batch.file.path} it '
            f"holds {column.type}. Leave out the quotation marks."
        )
    equal = pc.equal(pc.utf8_trim_whitespace(column.cast("string")), text)
    return np.asarray(equal.fill_null(False))
