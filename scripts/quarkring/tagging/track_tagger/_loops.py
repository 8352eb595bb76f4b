"""Numba kernels over lists of tracks, where list g is rows starts[g] to starts[g + 1]."""

import numpy as np

from quarkring.fast.jit import compiled

f32 = np.float32


@compiled
def gather(
    values: np.ndarray, starts: np.ndarray, events: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows and starts of some events, each of which is two lists."""
    new = np.zeros(2 * len(events) + 1, np.int64)
    for g in range(2 * len(events)):
        old = 2 * events[g // 2] + g % 2
        new[g + 1] = new[g] + starts[old + 1] - starts[old]
    rows = np.empty((new[-1], values.shape[1]), f32)
    for e, event in enumerate(events):
        target = rows[new[2 * e] : new[2 * e + 2]].reshape(-1)
        source = values[starts[2 * event] : starts[2 * event + 2]].reshape(-1)
        for j in range(len(target)):
            target[j] = source[j]
    return rows, new


@compiled
def list_sums(rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """sums[g] = Σ rows[t] over list g."""
    sums = np.zeros((len(starts) - 1, rows.shape[1]), f32)
    for g in range(len(sums)):
        for t in range(starts[g], starts[g + 1]):
            for j in range(rows.shape[1]):
                sums[g, j] += rows[t, j]
    return sums


@compiled
def add_to_lists(rows: np.ndarray, starts: np.ndarray, terms: np.ndarray) -> None:
    """rows[t] += terms[g] for each t of list g."""
    for g in range(len(terms)):
        for t in range(starts[g], starts[g + 1]):
            for j in range(rows.shape[1]):
                rows[t, j] += terms[g, j]
