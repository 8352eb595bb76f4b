"""The processor time of a job's parts, which other jobs beside it do not lengthen."""

import json
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class Stopwatch:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.seconds: dict[str, float] = {}

    @contextmanager
    def __call__(self, part: str, after: str | None = None) -> Iterator[None]:
        """`after` is the file of an earlier job that began this part."""
        start = time.process_time() - total_seconds(filter(None, [after]), part)
        yield
        self.seconds[part] = time.process_time() - start
        self.path.write_text(json.dumps(self.seconds))


def total_seconds(paths: Iterable[str | Path], part: str) -> float:
    return sum(json.loads(Path(path).read_bytes()).get(part, 0.0) for path in paths)
