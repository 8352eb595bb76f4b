"""The apertures of several lattices and momentum offsets, in one set of tables.

An unstable error seed, or an offset with no closed orbit, is a finding and does not stop the rest.
"""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from quarkring.aperture.acceptance.search import Aperture
from quarkring.aperture.tracking.audit import AuditError
from quarkring.errors import UserError

TOTALS = ("area", "area_err", "x_min", "x_max", "y_max", "particle_turns", "range_turns", "seconds")


def write_case(path: str | Path, search: Callable[[], Aperture]) -> None:
    case: dict[str, Any]
    try:
        found = search()
    except AuditError:
        raise
    except UserError as error:
        print(error)
        case = {"summary": {"fault": [str(error)]}}
    else:
        points = found.points
        summary = {name: getattr(found, name) for name in TOTALS} | {
            "extreme_x_min": points["x"].min(),
            "extreme_x_max": points["x"].max(),
            "extreme_y": points["y"].abs().max(),
            "inner_losses": len(found.inner_losses),
            "warning": " ".join(found.warnings),
            "fault": "",
        }
        tables = {"points": points, "losses": found.inner_losses, "survival": found.survival}
        tables["summary"] = pd.DataFrame([summary])
        case = {name: table.to_dict("list") for name, table in tables.items()}
        case["audit"] = found.audit
    Path(path).write_text(json.dumps(case))


def gather(
    labels: Sequence[Sequence[Any]], paths: Sequence[str]
) -> tuple[dict[str, pd.DataFrame], list[dict[str, Any]]]:
    """`points`, `losses`, `survival` and `summary`, and the audits, by lattice and dp."""
    cases = {
        tuple(label): json.loads(Path(path).read_bytes())
        for label, path in zip(labels, paths, strict=True)
    }
    if not any("points" in case for case in cases.values()):
        raise UserError(next(iter(cases.values()))["summary"]["fault"][0])
    tables = {}
    for name in ("points", "losses", "survival", "summary"):
        parts = {label: pd.DataFrame(case[name]) for label, case in cases.items() if name in case}
        tables[name] = pd.concat(parts, names=["lattice", "dp"]).reset_index(["lattice", "dp"])
    audits = [
        {"lattice": lattice, "dp": dp} | case["audit"]
        for (lattice, dp), case in cases.items()
        if case.get("audit")
    ]
    return tables, audits
