"""Choose the reader for a lattice file by its suffix."""

import json
from collections.abc import Callable

import at

from quarkring.aperture.lattice.formats.at_files import read_at_json, read_m, read_mat, read_repr
from quarkring.aperture.lattice.formats.elegant.reader import read_elegant
from quarkring.aperture.lattice.formats.madx.reader import read_mad
from quarkring.aperture.lattice.formats.request import Request
from quarkring.aperture.lattice.formats.source import MAD_SUFFIXES, location, read_text
from quarkring.aperture.lattice.formats.tracy import read_tracy
from quarkring.aperture.lattice.formats.xsuite import read_xsuite
from quarkring.errors import UserError


def _read_json(request: Request) -> at.Lattice:
    try:
        contents = json.loads(read_text(request.path))
    except json.JSONDecodeError as error:
        raise UserError(
            f"{location(request.path, error.lineno)}: the file is not valid JSON ({error.msg}). "
            "Fix it, or save the lattice again."
        ) from error
    from_at = "atjson" in contents or "properties" in contents
    return (read_at_json if from_at else read_xsuite)(request, contents)


READERS: dict[str, Callable[[Request], at.Lattice]] = {
    ".mat": read_mat,
    ".m": read_m,
    ".json": _read_json,
    ".repr": read_repr,
    **dict.fromkeys(MAD_SUFFIXES, read_mad),
    ".lte": read_elegant,
    ".lat": read_tracy,
}


def read_lattice(request: Request) -> at.Lattice:
    """The lattice as the file has it, which may be part of a ring."""
    path = request.path
    if not path.is_file():
        raise UserError(f"There is no lattice file {path}; check aperture.lattice.")
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        raise UserError(
            f"{path} has no known lattice suffix; give it the one of its format: "
            f"{', '.join(READERS)}."
        )
    try:
        lattice = reader(request)
    except UserError:
        raise
    except Exception as error:  # a malformed file can make SciPy, HDF5 or AT raise anything
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:300]
        raise UserError(
            f"{path} cannot be read ({cause}). Fix the file, or check that its suffix fits its "
            "format."
        ) from error
    if not lattice.circumference > 0:
        raise UserError(f"{path} holds no elements with a length; check aperture.lattice.")
    return lattice
