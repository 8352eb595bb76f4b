"""MAD-X in this process, given one statement at a time. Only the worker imports this."""

import ctypes
import os
import re
from pathlib import Path
from typing import Any

from cpymad import libmadx

from quarkring.aperture.lattice.formats.madx.script import Statement
from quarkring.aperture.lattice.formats.source import excerpt

MOST_WARNINGS = 100
_WARNING = re.compile(r"^\++ warning: *(.*)", re.MULTILINE)
# MAD-X says these of every BEAM that SAVE wrote, and of every TWISS with a cavity.
ROUTINE = ("Both energy and", "TWCPGO: TWISS uses the RF")
_FLAG = "quarkring.condition"


class Session:
    """The log holds only the current statement and MAD-X's answer, to explain a crash."""

    def __init__(self, log: Path) -> None:
        self.log = os.open(log, os.O_RDWR | os.O_CREAT | os.O_APPEND)
        for stream in (1, 2):
            os.dup2(self.log, stream)
        self.libc = ctypes.CDLL(None)
        self.warnings: dict[str, str] = {}
        self.finished = False
        libmadx.start()
        self.element_types = frozenset(libmadx.get_base_type_names())
        self.commands = frozenset(libmadx.get_defined_command_names()) - self.element_types
        self.ask("option, -echo, -info")

    def run(self, statement: Statement, text: str) -> None:
        """Give MAD-X the text that stands for a statement of the file, and keep its warnings."""
        answer = self.ask(text, f"{statement.where}: MAD-X stopped at {excerpt(statement.text)}")
        self.finished = "MAD-X finished normally" in answer
        for warning in (" ".join(each.split()) for each in _WARNING.findall(answer)):
            if len(self.warnings) < MOST_WARNINGS and not warning.startswith(ROUTINE):
                self.warnings.setdefault(warning[:200], statement.where)

    def ask(self, text: str, heading: str = "") -> str:
        os.ftruncate(self.log, 0)
        start = os.write(self.log, f"{heading}\n".encode(errors="replace"))
        libmadx.input(" ".join(text.split("\n")))
        self.libc.fflush(None)
        return os.pread(self.log, 100_000, start).decode(errors="replace")

    def holds(self, statement: Statement) -> bool:
        """Whether the condition of an IF or a WHILE is true, by MAD-X's own rules."""
        self.run(statement, f"{_FLAG} = 0; if {statement.text} {{{_FLAG} = 1;}}")
        return bool(libmadx.get_var(_FLAG).value)

    def takes_files(self, word: str, attributes: tuple[str, ...]) -> bool:
        return word in self.commands and not values(
            libmadx.get_defined_command(word)
        ).keys().isdisjoint(attributes)


def values(command: dict[str, Any]) -> dict[str, Any]:
    """The attributes of one of MAD-X's elements or commands, evaluated."""
    return {key: parameter.value for key, parameter in command["data"].items()}
