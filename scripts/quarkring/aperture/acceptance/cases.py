"""The results of several lattices, seeds and momentum offsets, each from a job of its own.

An unstable error seed, or an offset with no closed orbit, is a finding and does not stop the rest.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from quarkring.errors import AuditError, UserError

LEADING = ("lattice", "dp")  # of a case's label; the rest of it ends each row


@dataclass(frozen=True)
class Case:
    summary: dict[str, Any]
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    audit: dict[str, Any] | None = None

    @classmethod
    def read(cls, path: str | Path) -> Case:
        return cls.from_plain(json.loads(Path(path).read_bytes()))

    @classmethod
    def from_plain(cls, stored: Mapping[str, Any]) -> Case:
        tables = {name: pd.DataFrame(table) for name, table in stored["tables"].items()}
        return cls(stored["summary"], tables, stored["audit"])

    def as_plain(self) -> dict[str, Any]:
        """Data that JSON can hold."""
        tables = {name: table.to_dict("list") for name, table in self.tables.items()}
        return {"summary": {"fault": ""} | self.summary, "tables": tables, "audit": self.audit}


def write_case(path: str | Path, earlier: Sequence[str], measure: Callable[[], Case]) -> None:
    """`earlier` are the cases that it builds on, such as a seed's correction."""
    try:
        if faults := [fault for each in earlier if (fault := Case.read(each).summary["fault"])]:
            raise UserError(faults[0])
        case = measure()
    except AuditError:
        raise
    except UserError as error:
        print(error)
        case = Case({"fault": str(error)})
    store_case(path, case)


def store_case(path: str | Path, case: Case) -> None:
    Path(path).write_text(json.dumps(case.as_plain()))


def gather(
    labels: Sequence[Mapping[str, Any]], paths: Sequence[str], any_works: bool = True
) -> tuple[dict[str, pd.DataFrame], list[dict[str, Any]]]:
    """Each of the cases' tables and their `summary`, with the labels as columns; and the audits.

    With `any_works`, it is an error if every case has failed.
    """
    cases = list(zip(labels, map(Case.read, paths), strict=True))
    if any_works and all(case.summary["fault"] for _, case in cases):
        raise UserError(cases[0][1].summary["fault"])
    return joined(cases), [dict(label) | case.audit for label, case in cases if case.audit]


def joined(cases: Sequence[tuple[Mapping[str, Any], Case]]) -> dict[str, pd.DataFrame]:
    parts: dict[str, list[pd.DataFrame]] = {}
    for label, case in cases:
        for name, table in (case.tables | {"summary": pd.DataFrame([case.summary])}).items():
            first = [key for key in LEADING if key in label]
            labelled = table.assign(**label)
            parts.setdefault(name, []).append(labelled[[*first, *labelled.columns.drop(first)]])
    tables = {name: pd.concat(own, ignore_index=True) for name, own in parts.items()}
    for table in tables.values():
        table["seed"] = table["seed"].astype("Int64")
    return tables
