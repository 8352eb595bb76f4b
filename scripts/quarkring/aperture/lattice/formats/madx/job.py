"""Run a MAD file. We follow its CALL, IF, WHILE and STOP, and MAD-X does all the rest."""

import os
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from cpymad import libmadx

from quarkring.aperture.lattice.formats.lines import Line, check_size, parse_line
from quarkring.aperture.lattice.formats.madx import commands, mad8, script
from quarkring.aperture.lattice.formats.madx.commands import Command, needs_trust
from quarkring.aperture.lattice.formats.madx.script import NAME, Statement
from quarkring.aperture.lattice.formats.madx.session import Session, values
from quarkring.aperture.lattice.formats.request import Request
from quarkring.aperture.lattice.formats.source import excerpt, find_included, read_text
from quarkring.aperture.lattice.includes import names_read
from quarkring.errors import UserError

MOST_PASSES = 100_000  # through one WHILE
DEEPEST_CALL = 50
DEFAULT_ENERGY = 1.0  # GeV, which MAD-X takes when a BEAM gives none
_TABLE_READ = re.compile(rf"(?<![\w.])tab(?:le|index)\s*\(\s*({NAME})", re.IGNORECASE)
_TABLE_USERS = ("write", "fill", "shrink", "setvars", "seterr")


class _Stop(Exception):
    pass


class _Return(Exception):
    pass


class Job:
    def __init__(self, request: Request, session: Session, scratch: Path) -> None:
        self.request, self.session, self.scratch = request, session, scratch
        self.folder = request.path.parent
        self.read = (
            mad8.Translator().statements if mad8.is_mad8(request.path) else script.statements
        )
        self.open_files: list[Path] = []
        self.lines: dict[str, Line] = {}
        self.used: set[str] = set()
        self.needs_use = False  # whether an edit has made the expanded sequence invalid
        self.errors_set_at: str | None = None  # since the last USE
        self.labels: dict[str, tuple[str, str]] = {}  # each one's spelling, and where it is
        self.asked_for_default_energy = False
        # What the file believes it has written: our copy, or None if the statement was skipped.
        self.written: dict[str, Path | None] = {}
        self.skipped_analysis: Statement | None = None
        self.skipped_tables: set[str] = set()

    def run(self) -> None:
        # USE needs a beam, and expressions may read its energy.
        energy = self.request.energy
        self.session.ask(f"beam, energy={energy / 1e9!r}" if energy else "beam")
        try:
            self.call(self.request.path)
        except _Stop:
            return

    def call(self, path: Path) -> None:
        self.open_files.append(path)
        try:
            self.block(self.read(path))
        except _Return:
            pass
        finally:
            self.open_files.pop()

    def block(self, statements: Iterable[Statement]) -> None:
        branch_taken = True
        for statement in statements:
            match statement.kind:
                case "if" | "elseif" | "else":
                    branch_taken = branch_taken and statement.kind != "if"
                    if not branch_taken and (statement.kind == "else" or self.holds(statement)):
                        branch_taken = True
                        self.block(statement.body)
                case "while":
                    self.loop(statement)
                case "macro" if self.request.trust:
                    self.session.run(statement, statement.text)
                case "unfinished":
                    warning = f"{excerpt(statement.text)} has no semicolon, so it is skipped"
                    self.session.warnings[warning] = statement.where
                case "unsupported":
                    what = f"the MAD8 command {statement.text.upper()}"
                    self.request.omit(statement.text, statement.where, what)
                case "plain":
                    self.statement(statement)

    def holds(self, statement: Statement) -> bool:
        self.check_tables(statement, _TABLE_READ.findall(statement.text))
        return self.session.holds(statement)

    def loop(self, statement: Statement) -> None:
        for _ in range(MOST_PASSES + 1):
            if not self.holds(statement):
                return
            self.block(statement.body)
        raise UserError(
            f"{statement.where}: WHILE {excerpt(statement.text)} has not ended after "
            f"{MOST_PASSES:,} passes, which is the limit. Check that its condition becomes false."
        )

    def statement(self, statement: Statement) -> None:
        command = commands.parse_command(statement.text)
        if command is None:
            if not self.request.trust:
                raise needs_trust(statement, "is not a MAD-X statement that quarkring knows")
            return self.session.run(statement, statement.text)
        if command.label:
            if command.label.lower() in self.labels and command.word != "line":
                self.needs_use |= command.word not in self.session.commands - {"sequence"}
            self.labels[command.label.lower()] = (command.label, statement.where)
        match command.word:
            case "stop" | "quit" | "exit":
                raise _Stop
            case "return":
                raise _Return
            case "call":
                name = command.value("file") or command.rest.strip("\"' ")
                return self.call_named(statement, name)
            case "chdir":
                self.folder /= command.value("dir") or ""
                if self.request.trust:
                    os.chdir(self.folder)
                return None
            case "line":
                self.lines[command.label.lower()] = parse_line(statement.where, command.rest)
            case "use":
                self.check_use(statement, command)
                self.errors_set_at, self.needs_use = None, False
            case "endedit" | "makethin":
                self.needs_use = True
            case "ealign" | "efcomp" | "seterr" | "correct":
                self.errors_set_at = statement.where
        if text := statement.text if self.request.trust else self.harmless(statement, command):
            self.session.run(statement, text)
        if self.session.finished:
            raise UserError(
                f"{statement.where}: the macro of {excerpt(statement.text)} runs STOP, at which "
                "MAD-X discards the ring. Move the STOP out of the macro."
            )
        if command.word == "beam" and command.value("energy", "pc", "gamma", "beta", "brho"):
            energy = values(libmadx.get_current_beam())["energy"]
            self.asked_for_default_energy |= energy == DEFAULT_ENERGY
        return None

    def call_named(self, statement: Statement, name: str) -> None:
        if len(self.open_files) > DEEPEST_CALL:
            raise UserError(
                f"{statement.where}: more than {DEEPEST_CALL} files are open at the CALL of "
                f"{name}. Check that no file calls itself."
            )
        self.call(self.find(statement, name))

    def find(self, statement: Statement, name: str) -> Path:
        if (key := self.file_key(name)) in self.written:
            path = self.written[key]
            if path is None:
                raise needs_trust(statement, f"reads {name}, which a skipped statement writes")
        else:
            path = find_included(name, (self.folder, self.open_files[-1].parent))
        if path is None or not path.is_file():
            raise UserError(
                f"{statement.where}: there is no file {name!r} in {self.folder}. Put it there, "
                "or correct its name."
            )
        return path

    def file_key(self, name: str) -> str:
        return os.path.normpath(self.folder / name).lower()

    def check_use(self, statement: Statement, command: Command) -> None:
        name = (command.value("sequence", "period") or "").lower()
        self.used.add(name)
        if (command.value("range") or "#s/#e").lower() != "#s/#e":
            raise UserError(
                f"{statement.where}: this USE takes only a part of the sequence. Remove its RANGE."
            )
        if name in self.lines:
            check_size(name, self.lines)
        elif not self.request.trust and not libmadx.sequence_exists(name):
            # MAD-X would warn, and go on with the sequence that it had.
            raise UserError(
                f"{statement.where}: {excerpt(statement.text)} names no line or sequence that is "
                "defined before it. Correct it, as in USE, SEQUENCE=ring."
            )

    def harmless(self, statement: Statement, command: Command) -> str | None:
        """The text that MAD-X gets in place of a statement, or None if it is skipped."""
        word = command.word
        if word in self.session.commands and (word in commands.PRINT or commands.is_analysis(word)):
            if name := command.value("file", "echo"):
                self.written[self.file_key(name)] = None
            if commands.is_analysis(word):
                self.skipped_analysis = statement
                self.skipped_tables.add((command.value("table") or "").lower())
            return None
        commands.check_harmless(statement, command, self.session.commands)
        table = (command.value("table") or "").lower()
        if word in ("save", "esave", "write"):
            # These run only if the job reads their file, since SAVE also undoes the USE.
            name = command.value("file") or ""
            if Path(name).name.lower() not in self.names_read:
                self.written[self.file_key(name)] = None
                return None
        used = [table] if word in _TABLE_USERS else []
        self.check_tables(statement, used + _TABLE_READ.findall(statement.text))
        if word in ("=", "line"):
            return commands.with_plain_strings(statement.text)
        if word == "twiss":
            self.skipped_tables.discard(table or "twiss")
        if word in commands.READ:
            command = commands.with_files(command, lambda name: self.copy_in(statement, name))
        elif self.session.takes_files(word, commands.FILE_ATTRIBUTES):
            command = commands.with_files(command, self.scratch_file)
        return commands.with_plain_strings(str(command))

    @cached_property
    def names_read(self) -> set[str]:
        return names_read(self.request.path)

    def check_tables(self, statement: Statement, names: Iterable[str]) -> None:
        """MAD-X would take 0 from a table that was never filled."""
        for name in map(str.lower, names):
            missing = name in self.skipped_tables or not libmadx.table_exists(name)
            if name and missing and self.skipped_analysis:
                skipped = excerpt(self.skipped_analysis.text)
                reason = f"reads the table {name}, and analyses such as {skipped} are skipped"
                raise needs_trust(statement, reason)

    def scratch_file(self, name: str) -> str:
        """MAD-X runs in the scratch folder, and later statements find there what it wrote."""
        key = self.file_key(name)
        plain = re.sub(r"[^a-z0-9.]", "_", Path(key).name)[-30:]
        path = self.written.get(key) or self.scratch / f"output{len(self.written)}_{plain}"
        self.written[key] = path
        return path.name

    def copy_in(self, statement: Statement, name: str) -> str:
        """MAD-X cannot open every name, nor skip a byte-order mark."""
        (self.scratch / "input").write_text(read_text(self.find(statement, name)), "utf-8")
        return "input"
