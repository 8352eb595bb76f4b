"""The input scale at which a kernel does not collapse. `kernel` is always an exact one."""

from typing import Any

import numpy as np

from quarkring.errors import UserError
from quarkring.quantum.limits import MEDIAN_K

SAMPLE, BLOCK = 2048, 8
PROBED_ROWS, PROBING_STEP = 16, 0.02


def chosen_scale(
    kernel: Any, rows: np.ndarray, relevance: np.ndarray | None, median: float
) -> float | np.ndarray:
    """One scale, or one for each feature in the proportions of their `relevance`."""
    if len(rows) < 2:
        raise UserError("A kernel's scale cannot be chosen from 1 sample.")
    if not 0 < median < 1:
        raise UserError(f"median is {median!r}; it must be between 0 and 1.")
    if relevance is None:
        return auto_scale(kernel, rows, median)
    scale = like_coherent(kernel, rows, relevance)
    scale /= np.sqrt(np.mean(np.square(scale * rows[:SAMPLE].std(axis=0)))) or 1
    return np.asarray(
        scale * auto_scale(kernel, (rows[:SAMPLE] * scale).astype(rows.dtype), median)
    )


def like_coherent(kernel: Any, rows: np.ndarray, relevance: np.ndarray) -> np.ndarray:
    """The scales at which K falls along each feature as exp(−relevance² δ²) does, for a small δ."""
    steps = np.vstack([np.zeros(rows.shape[1]), PROBING_STEP * np.eye(rows.shape[1])])
    falls = []
    for row in rows[:PROBED_ROWS]:
        states = kernel.embed(row * relevance + steps, double=True)
        found = kernel.overlaps(states[:1], states, True)[0]
        falls.append(np.log(found[0] / np.maximum(found[1:], 1e-300)))
    curvature = np.mean(falls, axis=0) / PROBING_STEP**2
    # A feature that the circuit hardly encodes would otherwise get an enormous scale.
    return np.asarray(relevance / np.sqrt(np.maximum(curvature, 1e-4 * curvature.max() or 1)))


def median_overlap(kernel: Any, rows: np.ndarray) -> float:
    """The median K between different events, which must be in a random order.

    Small blocks see many events for few pairs. The overlap of mixed states is taken relative to
    their purities, since loss lowers it however alike two events are.
    """
    rows = rows[:SAMPLE]
    states, side = kernel.embed(rows), min(BLOCK, len(rows) // 2)

    def block(start: int) -> Any:
        left, right = states[start : start + side], states[start + side : start + 2 * side]
        if kernel.has_unit_diagonal:
            return kernel.overlaps(left, right)
        roots = [np.sqrt(kernel.overlaps(own, own, True).diagonal()) for own in (left, right)]
        return kernel.overlaps(left, right, True) / np.outer(*roots)

    return float(np.median([block(at) for at in range(0, len(rows) - 2 * side + 1, 2 * side)]))


def auto_scale(kernel: Any, rows: np.ndarray, median: float = MEDIAN_K) -> float:
    """The smallest scale, to three digits, at which the median K has fallen to `median`.

    ln K goes nearly as −scale², so each measurement predicts the answer; steps are held to a
    bracket in case it does not. A circuit too small to fall that far goes most of the way to
    its floor.
    """
    spread = np.sqrt(rows[:SAMPLE].var(axis=0, dtype=float).mean()) or 1
    unit = 10.0 ** int(np.log10(spread))  # 1 for standardised features
    low, high, scale = 0.0, np.inf, 0.2 / np.sqrt(rows.shape[1]) / unit
    floor = 1.0
    for _ in range(30):
        found = median_overlap(kernel, rows * np.float32(scale))
        floor = min(floor, found)
        low, high = (scale, high) if found > median else (low, scale)
        ratio = np.sqrt(np.log(median) / np.log(np.clip(found, 1e-12, 1 - 1e-7)))
        if abs(ratio - 1) < 2e-3 or high < low * 1.002:
            return float(f"{scale:.3g}")
        scale *= min(ratio, 10)
        if not low < scale < high:
            scale = (low + high) / 2
        if low * unit > 1e3:
            break
    if median < floor < 0.9:
        return auto_scale(kernel, rows, floor + 0.2 * (1 - floor))
    raise UserError(
        f"No input scale brings the median kernel value down to {median}: most events look "
        "the same to it. Give the model's kernel.scale a number."
    )
