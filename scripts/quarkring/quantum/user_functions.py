"""Calling a function in a user's Python file, with errors that name its file and line."""

import inspect
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from quarkring.errors import UserError

Source = Mapping[str, Any]  # its `file`, the name of its `function`, and the `options` for that


@contextmanager
def blamed_on(source: Source) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:  # sys.exit would end the job without a message
        path, frames = source["file"], traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == path]
        place = f", line {lines[-1]}" if lines else ""
        cause = error if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
        raise UserError(f"{path}:{source['function']}{place}: {cause}") from None


def load_function(source: Source) -> Callable[..., Any]:
    sys.path.insert(0, str(Path(source["file"]).resolve().parent))  # for modules that lie beside it
    defined = runpy.run_path(source["file"])
    if not callable(function := defined.get(source["function"])):
        functions = [key for key, value in defined.items() if inspect.isfunction(value)]
        raise UserError(
            f"there is no such function; the file has {', '.join(functions) or 'none'}."
        )
    return function
