"""Jobs for a Qiskit sampler: small enough for IBM's limit, and never run twice after a failure.

If a call fails, the jobs that it had finished are kept in memory, and the next call with the same
sampler takes their results. A call that succeeds keeps nothing, so its repeat measures afresh.
"""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from quarkring.errors import UserError

MOST_EXECUTIONS = 10_000_000  # circuits × shots; IBM refuses a job of more
USUAL_SHOTS = 4096  # IBM's, for a sampler that does not tell its own

Job = tuple[Any, bytes, np.ndarray]  # the sampler, a digest of what it ran, and the result
_lock, _callers = threading.Lock(), [0]
_finished: list[Job] = []  # in the calls now running
_left_over: dict[tuple[int, bytes], list[Job]] = {}  # by calls that failed


@contextmanager
def keeping_finished_jobs() -> Iterator[None]:
    """Around a whole call, which may make many jobs and may lie within another such call."""
    with _lock:
        _callers[0] += 1
    try:
        yield
    except BaseException:
        with _lock:
            for job in _finished:
                _left_over.setdefault((id(job[0]), job[1]), []).append(job)
            _finished.clear()
        raise
    finally:
        with _lock:
            _callers[0] -= 1
            if not _callers[0]:
                _finished.clear()


def default_shots(sampler: Any) -> int:
    options = getattr(sampler, "options", None)
    own = getattr(sampler, "default_shots", None) or getattr(options, "default_shots", None)
    return own if isinstance(own, int) else USUAL_SHOTS


@keeping_finished_jobs()
def share_of_zeros(sampler: Any, circuit: Any, values: np.ndarray, shots: int | None) -> np.ndarray:
    """For each row of parameters, the share of shots in which the register `outcome` reads 0."""
    each = shots or default_shots(sampler)
    if each >= MOST_EXECUTIONS:
        raise UserError(f"A sampler's job takes fewer than {MOST_EXECUTIONS:,} shots; lower shots.")
    gates = [(op.name, list(map(circuit.find_bit, op.qubits)), op.params) for op in circuit.data]
    text = str(
        [(name, [q.index for q in on], list(map(str, angles))) for name, on, angles in gates]
    )
    step, shares = (MOST_EXECUTIONS - 1) // each, []
    for first in range(0, len(values), step):
        part = values[first : first + step]
        question = hashlib.sha256(f"{text} {shots}".encode() + part.tobytes()).digest()
        with _lock:
            waiting = _left_over.get((id(sampler), question))
            job = waiting.pop(0) if waiting else None
        if job is None:
            outcome = sampler.run([(circuit, part)], shots=shots).result()[0].data.outcome
            job = sampler, question, 1 - outcome.array.any(axis=-1).mean(axis=-1)
        with _lock:
            _finished.append(job)
        shares.append(job[2])
    return np.concatenate(shares)
