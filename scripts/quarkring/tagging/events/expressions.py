"""Expressions of columns: a cut such as `5.27 < Mbc < 5.29`, or a weight such as `w1 * w2`.

The text is parsed and walked, never executed. As in basf2, a comparison with NaN is false, but
for `!=`.
"""

import ast
import operator
import re
import sys
import warnings
from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow.compute as pc

from quarkring.errors import UserError
from quarkring.tagging.events.files import EventBatch, is_text

Term = Callable[[EventBatch], Any]

MOST_TERMS = 1500  # columns and numbers
MOST_LEVELS = 200  # of operations within operations
MOST_CHARACTERS = 200_000
SHOWN_CHARACTERS = 120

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
_FUNCTIONS = {"abs": np.abs, "sqrt": np.sqrt, "exp": np.exp, "log": np.log}
_TESTS = {"isnan": np.isnan, "isinf": np.isinf, "isinfinity": np.isinf}
_WORDS = {"&": " and ", "|": " or ", "!": " not ", "[": "(", "]": ")", "^": "**"}
_WORDS["#"] = "?"  # no syntax, where Python would skip the rest as a comment
_TOKEN = re.compile(
    r"""`([^`]+)`|("[^"]*"|'[^']*')|(&&?|\|\|?|!(?!=)|[\[\]^#])|\b(AND|OR|NOT)\b|\s"""
)
_SYNTAX = (
    "It may hold columns, numbers, + - * / **, comparisons, and, or, not, abs(), sqrt(), exp(), "
    "log(), isnan() and isinf(). Put a name that has brackets or spaces in `backquotes`."
)


class _Expression:
    key: str
    """The setting that messages name."""

    def __init__(self, text: str) -> None:
        self.columns: list[str] = []
        self._backquoted: dict[str, str] = {}
        self._named = f'{self.key} "{_shortened(text)}"'
        self._evaluate = self._compile(self._parse(text))
        if not self.columns:
            raise UserError(f"{self._named} names no column. {_SYNTAX}")

    def _compile(self, node: ast.expr) -> Term:
        raise NotImplementedError

    def _parse(self, text: str) -> ast.expr:
        too_long = UserError(
            f"{self._named} is too long: the limits are {MOST_TERMS:,} columns and numbers, and "
            f"{MOST_LEVELS} levels of operations. Compute it beforehand, as a column of the files."
        )
        if len(text) > MOST_CHARACTERS:
            raise too_long
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(_TOKEN.sub(self._translate, text).strip(), mode="eval")
        except RecursionError, MemoryError:  # how Python's parser says that it nests too deeply
            raise too_long from None
        except SyntaxError, ValueError:
            raise UserError(f"{self._named} cannot be parsed. {_SYNTAX}") from None
        level: list[ast.AST] = [tree]
        for _ in range(MOST_LEVELS):
            level = [child for node in level for child in ast.iter_child_nodes(node)]
        terms = sum(isinstance(node, ast.Name | ast.Constant) for node in ast.walk(tree))
        if level or terms > MOST_TERMS:
            raise too_long
        return tree.body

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
            case ast.Compare(left, ops, rights) if _is_comparison(ops, rights[:-1]):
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
                return lambda batch: _equals_text(batch, column, text, self.key) == wanted
        return _applied(_COMPARISONS[type(op)], self._number(left), self._number(right))

    def _number(self, node: ast.expr) -> Term:
        match node:
            case ast.Constant(int() | float() as value):
                number = float(value) if value <= sys.float_info.max else np.inf
                return lambda _: number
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
            case ast.Call(ast.Name(name), [argument], []) if name in _FUNCTIONS:
                return _applied(_FUNCTIONS[name], self._number(argument))
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp(ast.Not()):
                return _applied(np.float64, self._condition(node))
            case ast.Call(ast.Name(name), [_], []) if name.lower() in _TESTS:
                return _applied(np.float64, self._condition(node))
        raise self._refusal(node, "a number or a column")

    def _refusal(self, node: ast.expr, wanted: str) -> UserError:
        part = re.sub(r"_backquoted_\d+", self._as_written, ast.unparse(node))
        return UserError(f"In {self._named}, {_shortened(part)} is not {wanted}. {_SYNTAX}")

    def _as_written(self, placeholder: re.Match[str]) -> str:
        return f"`{self._backquoted.get(placeholder[0], placeholder[0])}`"


class Cut(_Expression):
    key = "tagging.cut"

    def _compile(self, node: ast.expr) -> Term:
        return self._condition(node)

    def __call__(self, batch: EventBatch) -> np.ndarray:
        """A mask of the rows that pass."""
        with np.errstate(all="ignore"):
            return np.broadcast_to(self._evaluate(batch), len(batch)).astype(bool)


class Weight(_Expression):
    key = "tagging.weight"

    def _compile(self, node: ast.expr) -> Term:
        return self._number(node)

    def __call__(self, batch: EventBatch) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.array(self._evaluate(batch), np.float64)


def _is_comparison(ops: list[ast.cmpop], middle: list[ast.expr]) -> bool:
    """A chain's `middle` terms are computed twice, so chains within them would take 2ⁿ steps."""
    inner = (node for term in middle for node in ast.walk(term) if isinstance(node, ast.Compare))
    return all(type(op) in _COMPARISONS for op in ops) and all(len(n.ops) == 1 for n in inner)


def _shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= SHOWN_CHARACTERS else f"{line[:SHOWN_CHARACTERS]}…"


def _applied(function: Callable[..., Any], *terms: Term) -> Term:
    return lambda batch: function(*(term(batch) for term in terms))


def _joined(join: np.ufunc, terms: list[Term]) -> Term:
    return lambda batch: reduce(join, (term(batch) for term in terms))


def _floats(values: np.ndarray) -> np.ndarray:
    # float32 stays, so that `x == 0.1` holds for a float32 0.1 as it does once exported to CSV.
    return values if values.dtype.kind == "f" else values.astype(np.float64)


def _equals_text(batch: EventBatch, name: str, text: str, key: str) -> np.ndarray:
    column = batch.column(name)
    if not is_text(column):
        raise UserError(
            f'{key} compares "{name}" with the text "{_shortened(text)}", but in '
            f"{batch.file.path} it holds {column.type}. Leave out the quotation marks."
        )
    equal = pc.equal(pc.utf8_trim_whitespace(column.cast("string")), text)
    return np.asarray(equal.fill_null(False))
