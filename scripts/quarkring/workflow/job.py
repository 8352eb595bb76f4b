"""Running a rule's script: its log, its errors, and the checks before its outputs are stored."""

import gc
import json
import os
import runpy
import shutil
import sys
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from quarkring.errors import UserError
from quarkring.workflow.cache import check_sizes, store
from quarkring.workflow.digests import fingerprint
from quarkring.workflow.user_code import reading_only


@dataclass(frozen=True)
class Job:
    """What a script's `main` is given. Inputs and outputs have the names in its rule."""

    input: Any
    output: Any
    settings: dict[str, Any]
    threads: int
    checkpoint: Path  # a file of the script's own, which outlives an interrupted job
    _seconds: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def timed(self, part: str, rows: int = 1, after: str | None = None) -> Iterator[None]:
        """Record a part's processor time, which other jobs do not lengthen, in `output.seconds`.

        It is divided by `rows`. `after` is the same output of an earlier job that began this part.
        """
        earlier = json.loads(Path(after).read_bytes())[part] if after else 0
        start = time.process_time() - earlier
        yield
        self._seconds[part] = (time.process_time() - start) / rows
        self.output.seconds.write_text(json.dumps(self._seconds))


@contextmanager
def logged(snakemake: Any) -> Iterator[None]:
    """Send all output to the job's log. An error also goes to the terminal, as one line."""
    terminal = os.fdopen(os.dup(2), "w")
    with Path(snakemake.log[0]).open("w") as log:
        for stream in (1, 2):  # by descriptor, to catch compiled libraries too
            os.dup2(log.fileno(), stream)
    try:
        check_sizes(snakemake.input)
        yield
    except Exception as error:
        expected = isinstance(error, UserError | OSError | ArithmeticError)
        message = str(error) if expected else f"{error!r}; see {snakemake.log[0]}"
        # The terminal comes first, since the log may be on a disk that is full.
        print(f"\nError in {snakemake.rule}: {message}\n", file=terminal, flush=True)
        with suppress(OSError):
            print(error if isinstance(error, UserError) else traceback.format_exc(), flush=True)
        sys.exit(1)


def run_step(snakemake: Any) -> None:
    """Run the script of a cached step, and end the process."""
    step, folder = snakemake.params.step, Path(snakemake.output[0]).parent
    partial = folder / ".partial"
    with logged(snakemake):
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        try:
            for name, paths in step["unlisted"].items():
                setattr(snakemake.input, name, paths)
            main = _load(step["script"])
            outputs = {key: partial / Path(path).name for key, path in snakemake.output.items()}
            given = snakemake.input, SimpleNamespace(**outputs), step["settings"]
            job = Job(*given, snakemake.threads, folder / ".checkpoint")
            circuit = snakemake.input.get("circuit")
            with reading_only(circuit) if circuit else nullcontext():
                main(job)
            _check_unchanged(step["fingerprints"])
            store(partial, folder)
            job.checkpoint.unlink(missing_ok=True)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        print("Done.", flush=True)
    os._exit(0)  # unloading the libraries would take as long as many a job


def _load(script: str) -> Any:
    """Imports make many objects and no garbage, so collecting during them only takes time."""
    gc.disable()
    main = runpy.run_path(script)["main"]
    gc.freeze()
    gc.enable()
    return main


def _check_unchanged(fingerprints: Mapping[str, str]) -> None:
    """The step's name promises the files as they were when the run was planned."""
    for file, planned in fingerprints.items():
        if fingerprint(file) != planned:
            raise UserError(f"{file} has changed since this run started. Run again.")
