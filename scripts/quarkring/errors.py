"""The error that is the user's to fix, and checks that raise it."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any


class UserError(ValueError):
    """Bad input or settings. The message names the cause and the remedy, and needs no traceback."""


class AuditError(UserError):
    """A fast engine disagrees with its library. That is no finding about the input."""


def check_choice(name: str, value: Any, choices: Sequence[Any]) -> None:
    if value not in choices:
        raise UserError(f"{name} is {value!r}; it must be {' or '.join(map(repr, choices))}.")


def check_count(name: str, value: Any, least: int = 1, most: int | None = None) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise UserError(f"{name} is {value!r}; it must be a whole number, at least {least}.")
    if most is not None and int(value) > most:
        raise UserError(f"{name} is {value!r}; it must be at most {most:,}.")


def check_positive(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < float("inf"):
        raise UserError(f"{name} is {value!r}; it must be a number above 0.")
