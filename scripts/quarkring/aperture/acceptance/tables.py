"""The apertures of several lattices and momentum offsets, in one set of tables.

An unstable error seed, or an offset with no closed orbit, is a finding and does not stop the rest.
"""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from quarkring.errors import UserError

TOTALS = ("area", "area_err", "particle_turns", "range_turns", "seconds")


def write_case(path: str | Path, search: Callable[[], Any]) -> None:
    case: dict[str, Any]
    try:
        found = search()
    except UserError as error:
        print(error)
        case = {"summary": {"fault": [str(error)]}}
    else:
        points, losses = found.points, found.inner_losses
        summary = {name: getattr(found, name) for name in TOTALS} | {
            "x_min": points["x"].min(),
            "x_max": points["x"].max(),
            "y_max": points["y"].abs().max(),
            "confirmed": points["confirmed"].mean(),
            "inner_losses": len(losses),
            "fault": "",
        }
        tables = {"points": points, "losses": losses, "summary": pd.DataFrame([summary])}
        case = {name: table.to_dict("list") for name, table in tables.items()}
    Path(path).write_text(json.dumps(case))


def gather(labels: Sequence[Sequence[Any]], paths: Sequence[str]) -> dict[str, pd.DataFrame]:
    """`points`, `losses` and `summary`, each row led by its case's lattice and dp."""
    cases = {
        tuple(label): json.loads(Path(path).read_bytes())
        for label, path in zip(labels, paths, strict=True)
    }
    if not any("points" in case for case in cases.values()):
        raise UserError(next(iter(cases.values()))["summary"]["fault"][0])
    tables = {}
    for name in ("points", "losses", "summary"):
        parts = {label: pd.DataFrame(case[name]) for label, case in cases.items() if name in case}
        tables[name] = pd.concat(parts, names=["lattice", "dp"]).reset_index(["lattice", "dp"])
    return tables
