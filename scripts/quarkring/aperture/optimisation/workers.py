"""Calls of a problem's methods, spread over processes, with every answer kept in a checkpoint.

The search is deterministic, so an interrupted one goes on by asking the same questions again.
"""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import as_completed
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Self

import joblib
import loky
from threadpoolctl import threadpool_limits

from quarkring import __version__
from quarkring.aperture.optimisation.problem import Problem
from quarkring.errors import UserError

_held: list[Problem] = []  # in a worker process


def _hold(problem: Problem, parent: int) -> None:
    _held.append(problem)
    threadpool_limits(1)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers, which would wait for ever."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _call(question: str, problem: Problem | None = None) -> str:
    method, arguments = json.loads(question)
    return json.dumps(getattr(problem or _held[0], method)(*arguments))


class Workers:
    """Not threads, because setting a ring up for tracking holds Python's lock."""

    def __init__(self, problem: Problem, processes: int, checkpoint: str | Path | None) -> None:
        self._problem, self._processes, self._checkpoint = problem, processes, checkpoint
        # With this in every key, answers for another lattice or other settings never match.
        self._digest = joblib.hash([__version__, problem]) if checkpoint else ""

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            try:
                connection = sqlite3.connect(self._checkpoint or ":memory:", isolation_level=None)
                self._answers = stack.enter_context(closing(connection))
                connection.execute("CREATE TABLE IF NOT EXISTS answers (key PRIMARY KEY, answer)")
            except (sqlite3.Error, TypeError) as error:
                raise UserError(
                    f"The checkpoint {self._checkpoint} cannot be used: {error}. Name a new file "
                    "in a folder that exists."
                ) from None
            stack.enter_context(threadpool_limits(1))  # so that no result depends on the cores
            if self._processes > 1:
                self._pool = loky.ProcessPoolExecutor(
                    self._processes, initializer=_hold, initargs=(self._problem, os.getpid())
                )
                stack.push(lambda failed, *_: self._pool.shutdown(kill_workers=bool(failed)))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)

    def map(self, method: str, calls: Sequence[Sequence[Any]]) -> list[Any]:
        """The answer to each list of arguments, in order."""
        questions = [json.dumps([method, arguments]) for arguments in calls]
        keys = {question: joblib.hash([self._digest, question]) for question in questions}
        open_questions = [question for question, key in keys.items() if not self._stored(key)]
        for question, answer in self._answered(open_questions):
            self._answers.execute("REPLACE INTO answers VALUES (?, ?)", (keys[question], answer))
        return [json.loads(self._stored(keys[question])[0]) for question in questions]

    def _stored(self, key: str) -> Any:
        return self._answers.execute("SELECT answer FROM answers WHERE key = ?", (key,)).fetchone()

    def _answered(self, questions: Sequence[str]) -> Iterator[tuple[str, str]]:
        if self._processes == 1:
            return ((question, _call(question, self._problem)) for question in questions)
        running = {self._pool.submit(_call, question): question for question in questions}
        return ((running[done], done.result()) for done in as_completed(running))
