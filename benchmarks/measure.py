"""What the benchmarks share: timing, simulated events, and Markdown tables."""

import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from quarkring import read_events
from quarkring.learn.preprocessing import Preprocessing
from quarkring.tagging.simulation import simulate

RESOURCES = Path(__file__).parents[1] / "resources"


def timed(work: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The shortest wall time of some calls, which leaves out compilation, and the answer."""
    times, answer = [], None
    for _ in range(repeats):
        answer = None  # frees the last one, which may be gigabytes
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return min(times), answer


@cache
def events(count: int = 30_000) -> tuple[np.ndarray, np.ndarray]:
    """Simulated events, standardised and clipped as in the workflow, and their flavours."""
    with tempfile.TemporaryDirectory() as folder:
        path, detector = Path(folder, "events.parquet"), RESOURCES / "detector.yaml"
        simulate(
            path, Path(folder, "counts.json"), detector=detector, seed=3, chunk=0, events=count
        )
        frame = read_events(path)
    features = frame.iloc[:, :130].to_numpy(np.float32)
    return Preprocessing.standard(features)(features), frame["flavour"].to_numpy()


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(f"\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
