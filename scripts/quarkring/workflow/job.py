"""Running a rule's script: its log, its errors, and the checks before its outputs are stored."""

import gc
import json
import os
import resource
import runpy
import shutil
import sys
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NoReturn

from quarkring.errors import UserError
from quarkring.workflow import fork_server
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
        expected = isinstance(error, UserError | OSError)
        message = str(error) if expected else f"{error!r}; see {snakemake.log[0]}"
        # The terminal comes first, since the log may be on a disk that is full.
        print(f"\nError in {snakemake.rule}: {message}\n", file=terminal, flush=True)
        with suppress(OSError):
            print(error if isinstance(error, UserError) else traceback.format_exc(), flush=True)
        sys.exit(1)


def run_step(snakemake: Any) -> NoReturn:
    """Run the script of a cached step, in the fork server if there is one, and end the process."""
    try:
        status = fork_server.submit(snakemake) if snakemake.threads == 1 else None
        if status is None:
            status = _run(snakemake)
    except KeyboardInterrupt:  # Snakemake reports it, so no job needs to print a traceback
        time.sleep(0.5)  # a job that ends before Snakemake sees the signal counts as failed
        status = 1
    if status > 1:
        message = "Its process was killed, perhaps because the machine ran out of memory."
        print(f"\nError in {snakemake.rule}: {message}\n", file=sys.stderr, flush=True)
    os._exit(status)  # unloading the libraries would take as long as many a job


def serve_steps(listener: int) -> NoReturn:
    fork_server.serve(listener, _preload, _run)


def _preload(snakemake: Any) -> None:
    step = snakemake.params.step
    _load(step["script"])
    for module in step["modules"]:
        import_module(module)
    if jit := sys.modules.get("quarkring.fast.jit"):
        jit.start_numba()


def _run(snakemake: Any) -> int:
    step, folder = snakemake.params.step, Path(snakemake.output[0]).parent
    partial, start = folder / ".partial", time.perf_counter()
    with suppress(SystemExit), logged(snakemake):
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
            _write_benchmark(partial / "benchmark.tsv", time.perf_counter() - start)
            store(partial, folder)
            job.checkpoint.unlink(missing_ok=True)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        print("Done.", flush=True)
        return 0
    return 1


def _write_benchmark(path: Path, seconds: float) -> None:
    """With Snakemake's names for seconds and MB. Its own cannot see a job in the fork server."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    path.write_text(f"s\tmax_rss\n{seconds:.2f}\t{megabytes:.0f}\n")


def _load(script: str) -> Any:
    """Imports make many objects and no garbage, so collecting during them only takes time."""
    gc.disable()
    try:
        return runpy.run_path(script)["main"]
    finally:
        gc.freeze()
        gc.enable()


def _check_unchanged(fingerprints: Mapping[str, str]) -> None:
    """The step's name promises the files as they were when the run was planned."""
    for file, planned in fingerprints.items():
        if fingerprint(file) != planned:
            raise UserError(f"{file} has changed since this run started. Run again.")
