"""What each job wrote and what it cost, kept beside the cache.

Snakemake knows only that a file exists. A receipt also tells when one has been cut short, which
a table or a raw array would not show when read.
"""

import json
import os
import resource
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from quarkring.errors import UserError
from quarkring.workflow.digests import digest

FOLDER = Path("results/cache/receipts")


def _path(output: str) -> Path:
    return FOLDER / f"{digest(os.path.normpath(output))}.json"


def _read(output: str) -> dict[str, Any] | None:
    """None for a user's own file, and for a receipt that is itself lost or damaged."""
    try:
        return json.loads(_path(output).read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def _sizes(output: str) -> dict[str, int]:
    path = Path(output)
    files = path.glob("[!.]*") if path.is_dir() else [path]
    return {str(file): file.stat().st_size for file in files}


def check_inputs(inputs: Iterable[str]) -> None:
    for name in inputs:
        if receipt := _read(name):
            found = _sizes(name)
            for file, size in receipt["sizes"].items():
                if found.get(file) != size:
                    raise UserError(
                        f"{file} has {found.get(file, 0):,} bytes, and had {size:,} when it was "
                        f"made. Delete {name} and run again."
                    )


def write_receipts(rule: str, inputs: Sequence[str], outputs: Sequence[str]) -> dict[str, Any]:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    receipt = {
        "rule": rule,
        "job": outputs[0],
        "inputs": list(inputs),
        "seconds": sum(os.times()[:4]),  # of the processor, with start-up and child processes
        "megabytes": peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024),
    }
    FOLDER.mkdir(parents=True, exist_ok=True)
    for output in outputs:
        _path(output).write_text(json.dumps(receipt | {"sizes": _sizes(output)}))
    return receipt


def costs(files: Iterable[str]) -> list[dict[str, Any]]:
    """For each rule behind some files: its jobs, their seconds and their peak memory."""
    waiting, jobs = list(files), {}
    seen = set(waiting)
    for file in waiting:
        if receipt := _read(file):
            jobs[receipt["job"]] = receipt
            waiting += set(receipt["inputs"]) - seen
            seen.update(receipt["inputs"])
    rules: dict[str, dict[str, Any]] = {}
    for job in jobs.values():
        rule = rules.setdefault(job["rule"], {"jobs": 0, "seconds": 0, "megabytes": 0})
        rule["jobs"] += 1
        rule["seconds"] += job["seconds"]
        rule["megabytes"] = max(rule["megabytes"], job["megabytes"])
    ordered = sorted(rules.items(), key=lambda item: -item[1]["seconds"])
    return [{"rule": name} | cost for name, cost in ordered]
