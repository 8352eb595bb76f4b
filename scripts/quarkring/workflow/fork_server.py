"""A process that keeps the libraries imported, and forks to run each job of a local run.

Most jobs compute for less time than they would take to import Numba, scikit-learn or Qiskit. The
process that Snakemake starts for a job passes it to the server, with its terminal, and waits. The
job ends when that process does, and the server ends when Snakemake does.
"""

import fcntl
import gc
import os
import pickle
import select
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

ADDRESS = "QUARKRING_FORK_SERVER"  # the variable from which jobs learn the path of the socket
# BLAS reads these when it is loaded, so the server takes only jobs that have one thread.
THREADS = [f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "GOTO", "MKL", "NUMEXPR")]
_kept: list[Any] = []  # until Snakemake ends


def start() -> None:
    """From Snakemake's process. Only on Linux is it safe to fork with these libraries loaded."""
    from tempfile import TemporaryDirectory

    if sys.platform != "linux":
        return
    folder = TemporaryDirectory(prefix="quarkring-")  # which no other user can enter
    with suppress(OSError), socket.socket(socket.AF_UNIX) as listener:  # its path may be too long
        listener.bind(address := f"{folder.name}/socket")
        listener.listen()
        code = (
            "import sys; sys.path.insert(0, sys.argv[1]); "
            "from quarkring.workflow.job import serve_steps; serve_steps(int(sys.argv[2]))"
        )
        server = subprocess.Popen(
            [sys.executable, "-P", "-c", code, Path(__file__).parents[2], str(listener.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            env=os.environ | dict.fromkeys(THREADS, "1"),
        )
        _kept.extend([folder, server])
        os.environ[ADDRESS] = address


def submit(job: Any) -> int | None:
    """The exit status of a job that the server has run, or None if there is no server."""
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(os.environ[ADDRESS])
        except KeyError, OSError:
            return None
        with suppress(ConnectionError):
            socket.send_fds(connection, [b"j"], [0, 1, 2])
            connection.sendall(pickle.dumps((job, Path.cwd(), dict(os.environ))))
            if status := connection.recv(1):
                return status[0]
    return 128 + signal.SIGKILL


def serve(descriptor: int, prepare: Callable[[Any], Any], run: Callable[[Any], int]) -> NoReturn:
    """`prepare` imports what a job needs, and then a forked process calls `run` with the job."""
    listener = socket.socket(fileno=descriptor)
    while listener in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as connection, connection.makefile("rb") as stream:
            streams = socket.recv_fds(connection, 1, 3)[1]
            with suppress(EOFError, pickle.UnpicklingError):  # the job has been cancelled
                job, folder, environment = pickle.load(stream)
                with suppress(Exception):  # the job will meet the same error, and log it
                    prepare(job)
                gc.freeze()
                if not os.fork():
                    try:
                        listener.close()
                        _become_job(connection, streams, folder, environment)
                        connection.send(bytes([run(job)]))
                    finally:
                        os._exit(0)
            for each in streams:
                os.close(each)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:  # for the jobs that have ended
                pass
    os._exit(0)


def _become_job(
    connection: socket.socket, streams: list[int], folder: Path, environment: dict[str, str]
) -> None:
    # When the waiting process ends, the connection closes and its SIGIO ends this process too.
    fcntl.fcntl(connection, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(connection, fcntl.F_SETFL, os.O_ASYNC)
    if select.select([connection], [], [], 0)[0]:
        os._exit(1)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    os.chdir(folder)
    os.environ.update(environment)
