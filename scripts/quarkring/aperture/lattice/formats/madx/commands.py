"""What each MAD-X command may do in a file that the user has not marked as trusted.

MAD-X gets one statement at a time, rebuilt from its parts. A macro could build any word, so none
runs; nor does a command that is not listed here.
"""

import re
from collections.abc import Callable, Collection
from itertools import accumulate
from typing import NamedTuple

from quarkring.aperture.lattice.formats.madx.script import NAME, Statement
from quarkring.aperture.lattice.formats.source import QUOTED, excerpt
from quarkring.errors import UserError

_RUN = """
    beam resbeam beta0 savebeta coguess threader option set use select deselect sequence
    endsequence extract seqedit flatten install move remove cycle reflect replace endedit makethin
    ealign efcomp eoption etable esave correct coption usekick usemonitor
    twiss survey emit taper match endmatch vary constraint global weight gweight couple fix level
    lmdif migrad simplex siman jacobian rmatrix tmatrix
    create delete fill shrink setvars save write
"""
_PRINT = """
    assign print printf value show title help plot setplot resplot dumpsequ eprint sixtrack
    sxfwrite sddsout save_state putorbit putkick putdisp
"""
# These fill tables and files, and leave the ring as it is. So do all that start with ptc_.
_ANALYSE = """
    track start run observe dynap ripple endtrack aperture ibs touschek sodd select_ptc_normal
"""
READ = ("readtable", "readmytable", "readcorr", "setcorr", "seterr")
RUN, PRINT, ANALYSE = (frozenset(words.split()) for words in (_RUN, _PRINT, _ANALYSE))
FILE_ATTRIBUTES = ("file", "sectorfile", "eigenfile", "knobfile", "jacfile", "clist", "mlist")
_REASONS = {
    "system": "runs a command",
    "exec": "runs a macro",
    "use_macro": "runs a macro",
    **dict.fromkeys(
        ("setvars_lin", "setvars_knob", "setvars_const", "fill_knob", "add2expr", "sxfread"),
        "builds statements from text",
    ),
    "removefile": "deletes a file",
    "renamefile": "renames a file",
    "copyfile": "writes a file",
}
_ASSIGNMENT = re.compile(
    rf"(?:(?:real|int|const)\s+)*{NAME}(?:\s*->\s*{NAME})?\s*:?=(.*)", re.IGNORECASE | re.DOTALL
)
_LINE = re.compile(rf"({NAME})\s*(?:\([\w.,\s]*\))?\s*:\s*line\s*=(.*)", re.IGNORECASE | re.DOTALL)
_COMMAND = re.compile(
    rf"(?:(?:shared\s+)?({NAME})\s*:\s*)?({NAME})(?:[\s,]+(.*))?", re.IGNORECASE | re.DOTALL
)
# DELTAP=first:last:step
_SCAN = re.compile(r"\bdeltap\s*=\s*[-+*/\w.]+(?:\s*:\s*[-+*/\w.]+){2}\s*(?:,|$)", re.IGNORECASE)


class Command(NamedTuple):
    label: str
    word: str  # a command, a class or an element; "line"; or "=" for an assignment
    rest: str

    def __str__(self) -> str:
        start = f"{self.label}: {self.word}" if self.label else self.word
        return f"{start}, {self.rest}" if self.rest else start

    def value(self, *keys: str) -> str | None:
        """The name or text that one of these attributes is set to."""
        pattern = rf"(?<![\w.$])(?:{'|'.join(keys)})\s*:?=\s*({QUOTED}|[^\s,]+)"
        found = re.search(pattern, self.rest, re.IGNORECASE)
        return found[1].strip("\"'") if found else None


def parse_command(text: str) -> Command | None:
    if found := _ASSIGNMENT.fullmatch(text):
        return Command("", "=", found[1])
    if found := _LINE.fullmatch(text):
        return Command(found[1], "line", found[2])
    if found := _COMMAND.fullmatch(text):
        return Command(found[1] or "", found[2].lower(), found[3] or "")
    return None


def is_analysis(word: str) -> bool:
    return word in ANALYSE or word.startswith("ptc_")


def needs_trust(statement: Statement, reason: str) -> UserError:
    return UserError(
        f"{statement.where}: {excerpt(statement.text)} is refused, because it {reason}. If you "
        "trust this file as you would a program, set aperture.load.trust to true, which runs it "
        "in full."
    )


def check_harmless(statement: Statement, command: Command, defined: Collection[str]) -> None:
    """`defined` are MAD-X's commands, without its element types."""
    word = command.word
    if word in defined and word not in RUN and word not in READ:
        reason = _REASONS.get(word, "is not known to be harmless")
        raise needs_trust(statement, f"is {word.upper()}, which {reason}")
    if "tabstring" in statement.text.lower():
        raise needs_trust(statement, "builds a statement from text in a table, with TABSTRING")
    # MAD-X ends a line or a macro at its closing bracket, and runs what follows as a statement.
    if word == "line":
        one_statement = _is_one_group(command.rest.strip())
    else:
        one_statement = not re.search(r":(line|macro)", "".join(statement.text.lower().split()))
    rest = re.sub(QUOTED, "", command.rest)
    if not one_statement or re.search(r":(?!=)", _SCAN.sub("", rest) if word == "twiss" else rest):
        raise UserError(
            f"{statement.where}: {excerpt(statement.text)} is not one statement. Check its "
            "brackets, and that each statement ends with a semicolon."
        )


def _is_one_group(text: str) -> bool:
    depths = list(accumulate((each == "(") - (each == ")") for each in text))
    return bool(re.fullmatch(r"\([\w.$,*()\s+-]*\)", text)) and 0 not in depths[:-1]


def with_plain_strings(text: str) -> str:
    """Empty its strings of what could end a statement, so that it is one in any reading."""
    return re.sub(QUOTED, lambda hit: '"' + re.sub(r"""[;{}"']""", " ", hit[0][1:-1]) + '"', text)


def with_files(command: Command, substitute: Callable[[str], str]) -> Command:
    """The command with another name for each of its files. One that it leaves unnamed is ''."""
    pattern = (
        rf"{QUOTED}|(?<![\w.$])({'|'.join(FILE_ATTRIBUTES)})(?![\w.$])"
        rf"(?:\s*:?=\s*({QUOTED}|[^\s,\"']+))?"
    )

    def replaced(hit: re.Match[str]) -> str:
        if not hit[1]:
            return hit[0]
        name = substitute((hit[2] or "").strip("\"'"))
        return f'{hit[1]}="{name}"'

    return command._replace(rest=re.sub(pattern, replaced, command.rest, flags=re.IGNORECASE))
