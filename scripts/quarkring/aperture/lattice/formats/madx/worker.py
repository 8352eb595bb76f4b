"""The process in which MAD-X runs: `python -m` this module, with a scratch folder.

It reads `request.json` there, and writes `result.json`, first without MAD-X's optics and then
with each, since TWISS and PTC can end the process.
"""

import json
import os
import re
import resource
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cpymad import libmadx

from quarkring.aperture.lattice.formats.lines import MOST_ELEMENTS, check_size, too_many_elements
from quarkring.aperture.lattice.formats.madx.job import DEFAULT_ENERGY, Job
from quarkring.aperture.lattice.formats.madx.script import NAME
from quarkring.aperture.lattice.formats.madx.session import Session, values
from quarkring.aperture.lattice.formats.request import Request
from quarkring.errors import UserError

LARGE_ORBIT = 1e-4  # m
COLUMNS = ("x", "px", "y", "py", "betx", "alfx", "bety", "alfy")
MATRIX = tuple(f"re{row}{column}" for row in "1234" for column in "1234")


def main(scratch: Path) -> None:
    given = json.loads((scratch / "request.json").read_text())
    for limit, value in given.pop("limits").items():
        with suppress(ValueError, OSError):  # macOS has no limit on memory, and a lower may be set
            resource.setrlimit(getattr(resource, limit), (value, value))
    request = Request(Path(given.pop("path")), **given)
    os.chdir(request.path.parent if request.trust else scratch)

    def save(result: dict[str, Any]) -> None:
        (scratch / "partial.json").write_text(json.dumps(result))
        (scratch / "partial.json").replace(scratch / "result.json")

    session = Session(scratch / "log")
    job = Job(request, session, scratch)
    try:
        job.run()
        session.ask("option, -echo", f"{request.path}: MAD-X stopped after the last statement")
        name = _expanded_sequence(job)
        result = _describe(job, name)
    except UserError as error:
        save({"error": str(error)})
        return
    save(result)
    os.chdir(scratch)
    twiss = result["twiss"] = _twiss(session, name, result["types"])
    save(result)
    if twiss and max(map(abs, twiss["x"] + twiss["y"])) > LARGE_ORBIT:
        save({**result, "ptc": _ptc_tunes(session)})


def _expanded_sequence(job: Job) -> str:
    """The name of the ring. A second USE would drop its errors, so it gets one only if needed."""
    in_use = None
    with suppress(RuntimeError):
        in_use = libmadx.get_active_sequence_name()
    names = list(dict.fromkeys([*job.lines, *libmadx.get_sequence_names()]))
    if in_use and not libmadx.is_sequence_expanded(in_use) and in_use not in job.used:
        in_use = None  # MAD-X also calls a sequence active when it has only been defined
    name = job.request.choose(names, in_use)
    if not re.fullmatch(NAME, name):  # it goes into statements of ours
        raise UserError(f"{job.request.path}: {name!r} is no valid name; rename the sequence.")
    if job.needs_use or not (libmadx.sequence_exists(name) and libmadx.is_sequence_expanded(name)):
        if name == in_use and job.errors_set_at:
            raise UserError(
                f"{job.errors_set_at}: MAD-X drops these errors at a later statement that changes "
                "the sequence or an element's definition. Move that statement before the USE."
            )
        if name in job.lines:
            check_size(name, job.lines)
        where = job.labels.get(name, (name, str(job.request.path)))[1]
        job.session.ask(f"use, sequence={name}", f"{where}: MAD-X stopped at the USE of {name}")
    if libmadx.get_expanded_element_count(name) > MOST_ELEMENTS:
        raise too_many_elements(str(job.request.path), f"the sequence {name}")
    return name


def _describe(job: Job, sequence: str) -> dict[str, Any]:
    """Each element's attributes that differ from their defaults, and each node's errors."""
    defaults: dict[str, dict[str, Any]] = {}
    types: dict[str, dict[str, Any]] = {}
    nodes = []
    for index in range(libmadx.get_expanded_element_count(sequence)):
        node = libmadx.get_expanded_element(sequence, index)
        name, kind = node["name"], node["base_type"]
        if kind not in defaults:
            base = libmadx.get_global_element(libmadx.get_global_element_index(kind))
            defaults[kind] = values(base)
        attributes = {
            key: value
            for key, value in values(node).items()
            if value != defaults[kind].get(key) and key not in ("at", "from")
        }
        # A node keeps the length that it had at the USE, which for an RBEND is its arc.
        if "l" in attributes:
            attributes["l"] = node["length"]
        # The drifts that fill a sequence can share a name and differ in length.
        key = f"{name} {attributes.get('l')}"
        if key not in types:
            spelt, where = job.labels.get(name) or job.labels.get(node["parent"]) or (name, "")
            types[key] = {
                "name": spelt if spelt.lower() == name else name,
                "kind": kind,
                "where": where or str(job.request.path),
                "attributes": attributes,
            }
        nodes.append(
            {
                "type": key,
                "alignment": node["align_errors"] and node["align_errors"]._asdict(),
                "field": node["field_errors"],
                "correction": [node["chkick"], node["cvkick"]],
            }
        )
    beam_name = sequence if sequence in libmadx.get_beam_names() else "default_beam"
    beam = values(libmadx.get_beam(beam_name))
    if beam["energy"] == DEFAULT_ENERGY and not job.asked_for_default_energy:
        beam["energy"] = None
    options = values(libmadx.get_options())
    return {
        "name": job.labels.get(sequence, (sequence,))[0],
        "is_line": sequence in job.lines,
        "types": types,
        "nodes": nodes,
        "beam": {key: beam[key] for key in ("particle", "mass", "charge", "energy", "bv")},
        "options": {key: options[key] for key in ("thin_foc", "thin_cf")},
        "warnings": [
            f"{where}: MAD-X warns: {text}" for text, where in job.session.warnings.items()
        ],
        "omissions": [
            (key, asdict(omission))
            for key, omission in (job.request.refused | job.request.left_out).items()
        ],
    }


def _twiss(session: Session, sequence: str, types: dict[str, Any]) -> dict[str, Any] | None:
    """MAD-X's own optics, without radiation or RF, or None if it finds none."""
    for element in types.values():
        if element["kind"] == "rfcavity" and re.fullmatch(NAME, element["name"]):
            session.ask(f"{element['name']}->volt = 0")
    own_beam = f", sequence={sequence}" * (sequence in libmadx.get_beam_names())
    session.ask(f"beam, radiate=false{own_beam}")
    session.ask("select, flag=interpolate, clear; select, flag=twiss, clear")
    session.ask("delete, table=summ")
    answer = session.ask(f"twiss, sequence={sequence}, table=audit")
    if "failed" in answer.lower() or not libmadx.table_exists("summ"):
        return None
    twiss = {key: libmadx.get_table_column("audit", key).tolist() for key in COLUMNS}
    for key in ("length", "q1", "q2", "dq1", "dq2"):
        twiss[key] = float(libmadx.get_table_column("summ", key)[0])
    # Only from given initial values does RMATRIX give the transfer matrices from the start.
    initial = ", ".join(f"{key}={twiss[key][0]!r}" for key in COLUMNS)
    session.ask(f"twiss, sequence={sequence}, table=audit, rmatrix, {initial}")
    twiss["matrices"] = [libmadx.get_table_column("audit", key).tolist() for key in MATRIX]
    return twiss


def _ptc_tunes(session: Session) -> dict[str, float]:
    """PTC tracks through the magnets, and so stays right on an orbit on which TWISS does not."""
    session.ask(
        "ptc_create_universe; ptc_create_layout, model=2, method=6, nst=3, exact; ptc_align; "
        "ptc_twiss, closed_orbit, icase=4, no=1, table=audit_ptc; ptc_end"
    )
    return {f"q{n}": float(libmadx.get_table_column("audit_ptc", f"mu{n}")[-1]) for n in (1, 2)}


if __name__ == "__main__":
    main(Path(sys.argv[1]))
