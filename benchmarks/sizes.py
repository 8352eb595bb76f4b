"""Sizes that the engines were not tuned to, in time for each unit of work, to show up any cliff."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from measure import duration, events, print_table, timed

from quarkring import VQC, BoostedEnsemble, GaussianKernel, QubitKernel
from quarkring.quantum.scale import auto_scale


def widened(width: int, kernel: GaussianKernel | QubitKernel) -> np.ndarray:
    """Events at the default scale: the leading track's variables first, or one repeated."""
    rows = events()[0]
    rows = rows[:, np.resize(np.argsort(np.arange(130) % 5, kind="stable"), width)]
    return rows * np.float32(auto_scale(kernel, rows))


def grams() -> Iterator[tuple[str, ...]]:
    cases = [(f"depth 1, {n} modes", GaussianKernel(), n, 30_000) for n in (3, 17, 131)]
    cases += [
        (f"depth 4, {n} modes", GaussianKernel(4), n, 30_000 if n == 3 else 2000)
        for n in (3, 17, 130, 131)
    ]
    cases += [
        ("4 qubits × 33", QubitKernel(4, 33), 130, 30_000),
        ("14 qubits × 10", QubitKernel(14, 10), 130, 2000),
    ]
    for name, kernel, width, many in cases:
        rows = widened(width, kernel)
        one, _ = timed(partial(kernel, rows[:1], rows[1:2]), 20)
        few, _ = timed(partial(kernel, rows[:50]), 20)
        large = timed(partial(kernel, rows[:many]), 2)[0]
        each = duration(large / (many * (many + 1) / 2))
        yield name, duration(one), duration(few), f"{duration(large)} for {many:,}", each


def models() -> Iterator[tuple[str, ...]]:
    label = events()[1]
    angles = np.clip(events()[0][:, ::5][:, :14], -1.5, 1.5)
    cases = [
        (
            "ensemble, depth 1",
            BoostedEnsemble(GaussianKernel()),
            widened(130, GaussianKernel()),
            30_000,
        ),
        (
            "ensemble, depth 4",
            BoostedEnsemble(GaussianKernel(4)),
            widened(130, GaussianKernel(4)),
            2000,
        ),
        ("ensemble, 10 qubits", BoostedEnsemble(QubitKernel()), widened(130, QubitKernel()), 2000),
        ("VQC, 4 qubits, 100 evaluations", VQC(max_iter=100), angles[:, :4], 30_000),
        ("VQC, 14 qubits, 100 evaluations", VQC(max_iter=100), angles, 1000),
    ]
    for name, model, rows, many in cases:
        few, _ = timed(partial(model.fit, rows[:50], label[:50]))
        large, _ = timed(partial(model.fit, rows[:many], label[:many]), 1)
        one, _ = timed(partial(model.decision_function, rows[:1]), 20)
        batch, _ = timed(partial(model.decision_function, rows[:2000]), 2)
        yield (
            name,
            duration(few),
            f"{duration(large)} for {many:,}",
            duration(one),
            duration(batch / 2000),
        )


if __name__ == "__main__":
    print_table(("kernel", "one pair", "Gram of 50", "large Gram", "per pair of it"), grams())
    print_table(
        ("model", "fit on 50", "large fit", "then one event alone", "per event of 2,000"), models()
    )
