"""Read a lattice file with AT's own loaders, refusing what they would get wrong in silence."""

import io
import json
import pkgutil
import re
import textwrap
import warnings
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import at
import h5py
import scipy.io
from at import integrators

from quarkring.aperture.lattice.expressions import ForbiddenExpression, without_eval
from quarkring.errors import UserError

INTEGRATORS = frozenset(module.name for module in pkgutil.iter_modules(integrators.__path__))
MAD_ENERGY_KEYS = {"energy", "pc", "gamma", "beta", "brho"}
# AT's remarks on what it left out of the lattice, which it prints rather than warns of.
OMISSION = re.compile(r"^Element .* is (?:ignored|replaced by a Drift)\.$", re.MULTILINE)
SKIPPED_LINE = re.compile(r"Invalid line (\d+) skipped|Line (\d+): Unknown class")
# Remarks on the periodicity and the particle, which `full_turn` settles afresh.
SETTLED = re.compile("Non-integer number of cells|No bending in the cell|AT tracking still assumes")
REMARKS_SHOWN = 3

Options = dict[str, Any]


def read_lattice(path: Path, energy: float | None, use: str | None) -> at.Lattice:
    """The lattice as the file has it, which may be part of a ring."""
    if not path.is_file():
        raise UserError(f"There is no lattice file {path}; check aperture.lattice.")
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        raise UserError(
            f"{path} has no known lattice suffix; give it the one of its format: "
            f"{', '.join(READERS)}."
        )
    options = {} if energy is None else {"energy": float(energy)}
    printed = io.StringIO()
    try:
        with without_eval(), redirect_stdout(printed), warnings.catch_warnings(record=True) as seen:
            warnings.simplefilter("always")
            lattice = reader(path, use, options)
    except UserError:
        raise
    except Exception as error:  # a malformed file can make AT's parsers raise anything
        raise _explained(path, error) from error

    remarks = [str(remark.message) for remark in seen if remark.category is at.AtWarning]
    _check_complete(path, lattice, remarks)
    _check_integrators(path, lattice)
    _pass_on(path, OMISSION.findall(printed.getvalue()) + remarks)
    return lattice


def _pass_on(path: Path, remarks: Sequence[str]) -> None:
    """One warning for all that AT had to say, which can be a remark on every element."""
    news = [
        textwrap.shorten(remark, 120, placeholder=" …")
        for remark in dict.fromkeys(remarks)
        if not SKIPPED_LINE.match(remark) and not SETTLED.match(remark)
    ]
    if len(news) > REMARKS_SHOWN:
        news[REMARKS_SHOWN:] = [f"and {len(news) - REMARKS_SHOWN} more"]
    if news:
        warnings.warn("\n  ".join([f"AT remarks on {path}:", *news]), at.AtWarning, stacklevel=4)


def _explained(path: Path, error: Exception) -> UserError:
    if isinstance(error, ForbiddenExpression):
        return UserError(
            f"{path} is refused: {error}. A lattice file may hold values and arithmetic, but no "
            "code; write the value in its place."
        )
    if "energy is not defined" in str(error):
        return _no_energy(path)
    cause = " ".join(f"{type(error).__name__}: {error}".split())[:300]
    return UserError(
        f"AT cannot read {path} ({cause}). Fix the file, or check that its suffix fits its format."
    )


def _no_energy(path: Path) -> UserError:
    return UserError(f"{path} does not give the beam energy; set aperture.load.energy, in eV.")


def _no_elements(path: Path) -> UserError:
    return UserError(
        f"AT finds no elements in {path}. If it is a MATLAB program that builds a lattice, run it "
        "in MATLAB and save the result as a .mat file."
    )


def _check_complete(path: Path, lattice: at.Lattice, remarks: Sequence[str]) -> None:
    if len(lattice) == 0:
        raise _no_elements(path)
    # AT counts the lines of an .m file from its third, and from 0.
    skipped = [int(hit[1] or hit[2]) + 2 for hit in map(SKIPPED_LINE.match, remarks) if hit]
    lines = path.read_text().split("\n") if skipped else []
    for number in skipped:
        if re.match(r"\s*\w+\s*\(", lines[number]):
            raise UserError(
                f"AT cannot read the element on line {number + 1} of {path}, "
                f"{lines[number].strip()[:60]!r}. Fix it, or save the lattice as a .mat file."
            )


def _check_integrators(path: Path, lattice: at.Lattice) -> None:
    # Tracking imports each PassMethod as a module, so any other name would run that module.
    for element in lattice:
        if element.PassMethod not in INTEGRATORS:
            raise UserError(
                f"{path}: element {element.FamName!r} has PassMethod {element.PassMethod!r}, "
                "which is not one of AT's integrators. Give it one of those."
            )


def _choose(path: Path, use: str | None, names: Sequence[str]) -> str:
    """The lattice to take from a file: the one asked for, the only one, or the one named ring."""
    if not names:
        raise UserError(f"{path} defines no lattice: it has no line, sequence or variable.")
    if use is None and len(names) == 1:
        return names[0]
    if use in names:
        return str(use)
    # MAD and Elegant ignore case, and AT stores their dots as underscores.
    for name in names:
        if name.lower() == (use or "ring").lower().replace(".", "_"):
            return name
    problem = "holds several lattices" if use is None else f"has no lattice {use!r}"
    listed = ", ".join(names if len(names) <= 12 else ["…", *names[-12:]])
    raise UserError(f"{path} {problem}; set aperture.load.use to one of {listed}.")


def _refuse_use(path: Path, use: str | None) -> None:
    if use is not None:
        raise UserError(f"{path} holds one unnamed lattice; remove aperture.load.use.")


def _read_mat(path: Path, use: str | None, options: Options) -> at.Lattice:
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            names = [name for name in file if not name.startswith("#")]
    else:
        variables = scipy.io.whosmat(path)
        cells = [name for name, _, kind in variables if kind == "cell"]
        names = cells or [name for name, _, _ in variables]
    return at.load_mat(path, use=_choose(path, use, names), quiet=True, **options)


def _read_m(path: Path, use: str | None, options: Options) -> at.Lattice:
    _refuse_use(path, use)
    if not re.search(r"^\s*at\w+\s*\(", path.read_text(), re.MULTILINE):
        raise _no_elements(path)
    return at.load_m(path, **options)


def _read_repr(path: Path, use: str | None, options: Options) -> at.Lattice:
    _refuse_use(path, use)
    return at.load_repr(path, **options)


def _read_json(path: Path, use: str | None, options: Options) -> at.Lattice:
    contents = json.loads(path.read_text())
    if "atjson" in contents or "properties" in contents:
        _refuse_use(path, use)
        return at.load_json(path, from_at=True, **options)
    if "lines" in contents:  # an Xsuite environment
        use = _choose(path, use, list(contents["lines"]))
        contents = contents["lines"][use]
    if "element_names" not in contents:
        raise UserError(f"{path} is neither AT's JSON nor Xsuite's; check aperture.lattice.")
    if not contents.get("particle_ref") and "energy" not in options:
        raise _no_energy(path)
    return at.load_json(path, use=use, from_xsuite=True, **options)


def _parser(dialect: Any) -> Any:
    """One of AT's parsers, made to stop at an open bracket, on which it would fill all memory."""

    class Checked(dialect):
        def _format_statement(self, line: str) -> str:
            statement, depth = super()._format_statement(line), 0
            for character in statement:
                depth = max(0, depth + (character == "(") - (character == ")"))
            if depth:
                raise SyntaxError("a bracket is never closed")
            return statement

    return Checked()


def _read_mad(dialect: Any, path: Path, use: str | None, options: Options) -> at.Lattice:
    parser = _parser(dialect)
    # AT starts every BEAM at 1 GeV, which would stand in for a missing energy and override a PC.
    del parser["beam%"]["energy"]
    parser["beam"].default_beam = dict(parser["beam%"])
    parser.parse_files(path)
    use = _choose(path, use, parser.sequences)
    beam = parser.get(f"beam%{use}", parser["beam%"])
    if "energy" not in options and not MAD_ENERGY_KEYS & set(beam):
        raise _no_energy(path)
    return parser.lattice(use=use, **options)


def _read_elegant(path: Path, use: str | None, options: Options) -> at.Lattice:
    parser = _parser(at.ElegantParser)
    parser.parse_files(path)
    use = _choose(path, use, parser.sequences)
    if "energy" not in options:  # the format has no place for it, and AT would take 1 GeV
        raise _no_energy(path)
    return parser.lattice(use=use, **options)


def _read_tracy(path: Path, use: str | None, options: Options) -> at.Lattice:
    try:
        # AT insists on a harmonic number, but then takes it from the cavities' frequency.
        return at.load_tracy(path, use=(use or "cell").lower(), harmonic_number=0, **options)
    except ValueError as error:
        missing = error.__cause__.args[0] if isinstance(error.__cause__, KeyError) else None
        if missing == "energy":
            raise UserError(f"{path} gives no energy; add a line `energy = <GeV>;`.") from error
        if missing == (use or "cell").lower():
            raise UserError(
                f"{path} has no line {missing!r}; set aperture.load.use to the ring's name."
            ) from error
        raise


READERS: dict[str, Callable[[Path, str | None, Options], at.Lattice]] = {
    ".mat": _read_mat,
    ".m": _read_m,
    ".json": _read_json,
    ".repr": _read_repr,
    ".seq": partial(_read_mad, at.MadxParser),
    ".madx": partial(_read_mad, at.MadxParser),
    ".mad8": partial(_read_mad, at.Mad8Parser),
    ".lte": _read_elegant,
    ".lat": _read_tracy,
}
