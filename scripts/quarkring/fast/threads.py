"""Spreading work over the cores that the caller allows.

The allowance is that of BLAS, so `OMP_NUM_THREADS` and `threadpoolctl` govern the engines too. Work
is cut into the same pieces for any number of threads, and each piece calls BLAS on one thread, so
the numbers do not depend on it.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from quarkring.progress import progress

OMP_PAUSE_SOFT = 1  # ends the threads and keeps the settings


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One pool per process, since a forked child inherits none of its threads."""
    return ThreadPoolExecutor(threads, "quarkring")


def _end_openmp_threads() -> None:
    """After a fork, GNU OpenMP would wait for ever for the threads that LightGBM had started."""
    for library in ThreadpoolController().select(prefix="libgomp").lib_controllers:
        if pause := getattr(library.dynlib, "omp_pause_resource_all", None):  # from GCC 9 on
            pause(OMP_PAUSE_SOFT)


os.register_at_fork(before=_end_openmp_threads)


def thread_count() -> int:
    if _SingleThreadedBlas.users:
        return _SingleThreadedBlas.allowed
    # Other wheels bring a BLAS of their own, such as Aer's, which always has one thread.
    libraries = _blas().lib_controllers
    numpys = [library for library in libraries if "numpy" in library.filepath]
    allowed = [library.num_threads for library in numpys or libraries]
    # threadpoolctl cannot see Apple's BLAS.
    return max(allowed or [int(os.environ.get("OMP_NUM_THREADS", os.cpu_count() or 1))])


class _SingleThreadedBlas:
    """The limit is the whole process's, so the first caller sets it and the last one lifts it."""

    lock, users, allowed = threading.Lock(), 0, 1
    limit: Any

    def __enter__(self) -> int:
        shared = type(self)
        with shared.lock:
            if not shared.users:
                shared.allowed, shared.limit = thread_count(), _blas().limit(limits=1)
            shared.users += 1
            return shared.allowed

    def __exit__(self, *_: object) -> None:
        shared = type(self)
        with shared.lock:
            shared.users -= 1
            if not shared.users:
                shared.limit.restore_original_limits()


def _in_threads[Piece](
    work: Callable[[Piece], Any], pieces: Sequence[Piece], threads: int
) -> Iterator[Any]:
    """After a failure no piece starts, and those that run may finish, as a sampler's job should."""
    futures = [_pool(threads, os.getpid()).submit(work, piece) for piece in pieces]
    try:
        yield from (future.result() for future in futures)
    except BaseException as error:
        running = [future for future in futures if not future.cancel()]
        if isinstance(error, Exception):  # an interrupt does not wait
            wait(running)
        raise


def parallel_map[Piece](
    work: Callable[[Piece], Any], pieces: Sequence[Piece], what: str = "", threads: int = 0
) -> list[Any]:
    """`work` of each piece, in order, with progress shown if `what` names it.

    `threads`, if given, stands in for the allowance.
    """
    with _SingleThreadedBlas() as allowed:
        threads = threads or allowed
        nested = threading.current_thread().name.startswith("quarkring")
        alone = nested or threads == 1 or len(pieces) < 2
        results = map(work, pieces) if alone else _in_threads(work, pieces, threads)
        if what and len(pieces) > 1:
            return list(progress(results, what=what, unit="blocks", total=len(pieces)))
        return list(results)


def slices(length: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def aligned(shape: int | tuple[int, ...], dtype: Any = np.float32) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector of lanes straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)
