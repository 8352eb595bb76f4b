"""What the terminal shows of a run: its progress, its failures and, at the end, its answers.

Snakemake's own log in .snakemake/log/ keeps every message.
"""

import logging
import os
import sys
import textwrap
import time
from collections import Counter
from pathlib import Path
from typing import Any

from tqdm import tqdm

from quarkring.workflow import internals
from quarkring.workflow.results import ANSWERS, PAGE, RESULTS

SECONDS_BETWEEN_LINES = 30  # of progress, where the output is a file
# Snakemake's own events, and the starts of its messages that have no event.
HIDDEN_EVENTS = ("workflow_started", "resources_info", "job_started", "shellcmd", "group_info")
HIDDEN_MESSAGES = (
    *("Using shell", "Conda environments: ignored", "Select jobs", "Complete log", "Elapsed time"),
    *("Shutting down", "Job failed, going on", "Job rate limit", "Removing output files"),
    "Execute ",
)
INTERRUPTED = "Terminating processes on user request"
PRINTING_RULES = {"cache", "prune"}  # whose tables a progress bar would overwrite


class Terminal:
    def __init__(self, workflow: Any) -> None:
        self._running: dict[int, Any] = {}  # the record of each job's start
        self._failed: set[int] = set()
        self._sources: dict[Path, Path] = {}  # of the results that this run has written
        self._bar: Any = None
        self._workflow, self._interrupted = workflow, False
        self._start = self._last_line = time.monotonic()
        if handler := internals.terminal_handler(workflow):
            handler.addFilter(self._is_shown)

    def _is_shown(self, record: Any) -> bool:
        event = getattr(record, "event", None)
        if event == "run_info" and hasattr(record, "stats"):
            self._begin(record.stats)
        elif str(record.msg).startswith(INTERRUPTED):
            self._report_interruption()
        elif self._interrupted:  # the stopped jobs would be reported as failures
            pass
        elif event == "job_info":
            self._running[record.jobid] = record
            self._describe()
        elif event == "job_finished":
            job = self._running.pop(record.job_id, None)
            if job and "publish" in job.rule_name:
                self._sources[RESULTS / job.wildcards["result"]] = Path(job.input[0])
        elif event == "progress":
            self._advance(record.done, record.total)
        elif event == "job_error":
            self._report_failure(record)
        elif event not in HIDDEN_EVENTS and not str(record.msg).startswith(HIDDEN_MESSAGES):
            # A job that fails has printed its own message, to which this would add a command line.
            if record.levelno >= logging.ERROR and "CalledProcessError" in str(record.msg):
                return False
            if self._bar:
                self._bar.clear()
            return True
        return False

    def _begin(self, counts: dict[str, int]) -> None:
        if not internals.shows_progress(self._workflow) or PRINTING_RULES & counts.keys():
            return
        jobs = counts["total"]
        self._write(f"Running {jobs:,} job{'s' * (jobs != 1)}. The logs are in {_shown('logs')}.")
        if sys.stderr.isatty():
            line = "{n_fmt} of {total_fmt} jobs |{bar:20}| {elapsed} {desc}"
            self._bar = tqdm(total=jobs, bar_format=line, leave=False, dynamic_ncols=True)

    def _rules(self) -> str:
        counts = Counter(job.rule_name for job in self._running.values())
        return ", ".join(rule + f" ({count})" * (count > 1) for rule, count in counts.items())

    def _describe(self) -> None:
        if self._bar:
            self._bar.set_description_str(self._rules())

    def _advance(self, done: int, total: int) -> None:
        if self._bar:
            self._bar.n, self._bar.total = done, total
            self._describe()
        elif time.monotonic() - self._last_line > SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            self._write(f"{done:,} of {total:,} jobs are done after {self._elapsed()}.")

    def _report_interruption(self) -> None:
        self._interrupted = True
        if self._bar:
            self._bar.close()
        self._write("\nThe run was interrupted. Run the same command again to continue it.")

    def _report_failure(self, record: Any) -> None:
        self._running.pop(record.jobid, None)
        if record.jobid not in self._failed:  # Snakemake repeats each failure at the end
            self._failed.add(record.jobid)
            logs = " and ".join(map(_shown, record.log))
            cause = f" {record.rule_msg}" if record.rule_msg else ""
            self._write(f"A job of the rule {record.rule_name} failed. Its log is {logs}.{cause}")

    def show_results(self) -> None:
        """The answers of the pages that this run has written, and where they are."""
        if self._bar:
            self._bar.close()
        if not self._sources or not internals.shows_progress(self._workflow):
            return
        self._write(f"Finished in {self._elapsed()}.")
        pages = [path for path in self._sources if path.name == PAGE]
        for page in [RESULTS / PAGE] if RESULTS / PAGE in pages else pages:
            answers = self._sources[page].with_name(ANSWERS)  # which a user may have deleted
            for answer in answers.read_text("utf-8").splitlines() if answers.exists() else []:
                self._write("\n" + textwrap.fill(answer, 100))
            self._write(f"\nOpen {_shown(page)} for the figures and tables.")
        if not pages:
            folders = [result.parent for result in self._sources]
            self._write(f"The results are in {_shown(os.path.commonpath(folders))}.")

    def _elapsed(self) -> str:
        minutes, seconds = divmod(round(time.monotonic() - self._start), 60)
        return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"

    def _write(self, text: str) -> None:
        tqdm.write(text, sys.stderr)


def _shown(path: str | Path) -> str:
    """With --directory, the working directory is not the one in which the user's shell is."""
    return str(Path(path).absolute())
