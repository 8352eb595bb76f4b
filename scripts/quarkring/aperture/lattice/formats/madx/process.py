"""Run the MAD-X worker within limits, and turn its death into one error."""

import json
import math
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from quarkring.aperture.lattice.formats.request import Request
from quarkring.errors import UserError

MEMORY_LIMIT = 4 * 2**30  # bytes, and also the largest file that MAD-X may write
WORKER = f"{__package__}.worker"
_FATAL = re.compile(r"^(?:\+=)+\s*fatal:?\s*(.*)", re.MULTILINE)


def run_madx(request: Request) -> dict[str, Any]:
    """What `worker` found in the file."""
    with TemporaryDirectory(prefix="quarkring-") as folder:
        scratch = Path(folder)
        given = {
            "path": str(request.path.absolute()),
            **{key: getattr(request, key) for key in ("energy", "use", "trust")},
            "limits": {
                "RLIMIT_AS": MEMORY_LIMIT,
                "RLIMIT_FSIZE": MEMORY_LIMIT,
                "RLIMIT_CORE": 0,
                # This ends MAD-X even if we are killed before we can end it.
                "RLIMIT_CPU": math.ceil(2 * request.time_limit) + 10,
            },
        }
        (scratch / "request.json").write_text(json.dumps(given))
        (scratch / "log").touch()
        status = _run(scratch, request.time_limit)
        text = (scratch / "result.json").read_text() if (scratch / "result.json").exists() else ""
        # PTC comes last and is only a second opinion, so its time may run out.
        if not text or (status is None and "twiss" not in json.loads(text)):
            raise _explain(request, scratch / "log", status)
    if not request.path.is_absolute():  # so that messages name files as the user does
        text = text.replace(json.dumps(f"{Path.cwd()}{os.sep}")[:-1], '"')
    result: dict[str, Any] = json.loads(text)
    if "error" in result:
        raise UserError(result["error"])
    return result


def _run(scratch: Path, seconds: float) -> int | None:
    """The worker's exit status, or None if its time ran out."""
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
        # Each thread would reserve memory against the limit.
        **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "GC_MARKERS"), "1"),
        "GFORTRAN_UNBUFFERED_PRECONNECTED": "y",
    }
    with (scratch / "log").open("ab") as log:
        worker = subprocess.Popen(
            [sys.executable, "-P", "-m", WORKER, str(scratch)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=environment,
            start_new_session=True,
        )
    try:
        return worker.wait(seconds)
    except subprocess.TimeoutExpired:
        return None
    finally:
        if worker.poll() is None:
            with suppress(ProcessLookupError):  # its group holds whatever SYSTEM started
                os.killpg(worker.pid, signal.SIGKILL)
            worker.wait()


def _explain(request: Request, log: Path, status: int | None) -> UserError:
    with log.open("rb") as file:
        heading = file.readline().decode(errors="replace").strip()
        file.seek(max(file.tell(), log.stat().st_size - 4000))
        answer = file.read().decode(errors="replace")
    if "MAD-X stopped" not in heading:
        heading = f"{request.path}: MAD-X stopped"
    if status is None:
        return UserError(
            f"{heading}, because it reached the time limit of {request.time_limit:g} s. Check the "
            "file for an endless loop, or raise aperture.load.time_limit."
        )
    if re.search(r"out of memory|memory overflow|MemoryError", answer, re.IGNORECASE):
        return UserError(
            f"{heading}, because it reached the memory limit of {MEMORY_LIMIT // 2**30} GB. Check "
            "the file for a loop or a sequence that grows without end."
        )
    if fatal := _FATAL.search(answer):
        cause = f'with the error "{" ".join(fatal[1].split())[:200]}"'
    elif status < 0 or "memory access outside" in answer:
        cause = "where it crashed"
    else:
        last = " ".join(answer.strip().split("\n")[-1].split())[:200]
        cause = f'with the message "{last}"'
    return UserError(f"{heading}, {cause}. Fix the file so that MAD-X can run it.")
