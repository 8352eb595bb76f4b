"""What every rule's script needs around its work."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from quarkring.errors import UserError
from quarkring.workflow.job_records import check_inputs, write_receipts


@contextmanager
def job(snakemake: Any) -> Iterator[Any]:
    """Gives the job's settings, sends all output to its log, and keeps its receipts.

    A user's error also goes to the terminal, as one line.
    """
    terminal = os.fdopen(os.dup(2), "w")
    with Path(snakemake.log[0]).open("w") as log:
        for stream in (1, 2):  # by descriptor, to catch compiled libraries too
            os.dup2(log.fileno(), stream)
    try:
        check_inputs(snakemake.input)
        yield snakemake.params.get("settings", {})
        cost = write_receipts(snakemake.rule, snakemake.input, snakemake.output)
    except Exception as error:
        expected = isinstance(error, UserError | OSError | ArithmeticError)
        message = str(error) if expected else f"{error!r}; see {snakemake.log[0]}"
        # The terminal comes first, since the log may be on a disk that is full.
        print(f"\nError in {snakemake.rule}: {message}\n", file=terminal, flush=True)
        with suppress(OSError):
            print(error if isinstance(error, UserError) else traceback.format_exc(), flush=True)
        sys.exit(1)
    print("Done in {seconds:.1f} s, with at most {megabytes:.0f} MB.".format(**cost))


def shipped(snakemake: Any, name: str) -> Path:
    """One of the workflow's own resources. Rules cover these by checksum rather than as inputs,
    whose paths would rerun everything when the checkout moves."""
    return Path(snakemake.scriptdir).parent / "resources" / name
