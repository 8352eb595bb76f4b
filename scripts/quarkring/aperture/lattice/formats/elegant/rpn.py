"""Elegant's arithmetic, in reverse Polish notation, with the constants of its defns.rpn."""

import math
import operator
from collections.abc import Callable

from scipy import constants

CONSTANTS = {
    "pi": math.pi,
    "c_mks": constants.c,
    "c_cgs": constants.c * 100,
    "e_mks": constants.e,
    "me_mks": constants.m_e,
    "mp_mks": constants.m_p,
    "mev": constants.value("electron mass energy equivalent in MeV"),
    "re_mks": constants.value("classical electron radius"),
    "mu_o": constants.mu_0,
    "eps_o": constants.epsilon_0,
}
_SAME_NAME = ("sqrt", "exp", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh")
UNARY: dict[str, Callable[[float], float]] = {
    **{name: getattr(math, name) for name in _SAME_NAME},
    "ln": math.log,
    "log": math.log10,
    "abs": abs,
    "int": math.trunc,
    "chs": operator.neg,
    "sqr": lambda x: x * x,
    "rec": lambda x: 1 / x,
    "dtor": math.radians,
    "rtod": math.degrees,
    "dsin": lambda x: math.sin(math.radians(x)),
    "dcos": lambda x: math.cos(math.radians(x)),
    "dtan": lambda x: math.tan(math.radians(x)),
}
BINARY: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "pow": math.pow,
    "hypot": math.hypot,
}


class Calculator:
    def __init__(self) -> None:
        self.variables = dict(CONSTANTS)
        self.stack: list[float] = []

    def run(self, text: str) -> None:
        """Raises ValueError, with the word at fault."""
        words, stack = iter(text.split()), self.stack
        for word in words:
            try:
                if word == "sto":
                    self.variables[next(words)] = stack[-1]
                elif word == "pop":
                    stack.pop()
                elif word == "=":
                    stack.append(stack[-1])
                elif word == "swap":
                    stack += [stack.pop(), stack.pop()]
                elif word in self.variables:
                    stack.append(self.variables[word])
                elif word in UNARY:
                    stack.append(UNARY[word](stack.pop()))
                elif word in BINARY:
                    stack.append(BINARY[word](stack.pop(-2), stack.pop()))
                else:
                    stack.append(float(word))
            except (IndexError, StopIteration, ArithmeticError, ValueError) as error:
                raise ValueError(word) from error

    def value(self, text: str) -> float | str:
        """The number that an attribute stands for, or else its text, as for a file's name."""
        self.stack.clear()
        try:
            self.run(text)
        except ValueError:
            return text
        return self.stack[-1] if self.stack else text
