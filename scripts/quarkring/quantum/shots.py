"""Finite measurements, drawn so that a row gets the same ones whatever rows come with it."""

import math
from typing import Any

import numpy as np

from quarkring.errors import UserError, check_count
from quarkring.fast.hashing import splitmix64
from quarkring.fast.jit import compiled, inlined
from quarkring.quantum.limits import MAX_SHOTS


def check_shots(shots: int | None) -> None:
    if shots is not None:
        check_count("shots", shots)
        if shots > MAX_SHOTS:
            raise UserError(f"shots is over {MAX_SHOTS:,}; use None for exact probabilities.")


def draw_seed(random_state: Any) -> int:
    """From a number, a generator of either kind, or None for a new one each time."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return int(np.random.default_rng(random_state).integers(2**31))


def row_seeds(rows: np.ndarray, seed: int) -> np.ndarray:
    """Sixty-four random bits for each row, which its values and `seed` decide."""
    return _hash(np.ascontiguousarray(rows.astype(np.float32) + 0).view(np.uint32), seed)


def sample(probabilities: np.ndarray, shots: int, seeds: np.ndarray) -> np.ndarray:
    """The share of `shots` that give an outcome: one binomial draw for each probability."""
    flat = np.array(probabilities, float).ravel()
    _binomial(flat, int(shots), seeds.ravel())
    return flat.reshape(probabilities.shape)


_splitmix64 = inlined(splitmix64)


@compiled
def _hash(words: np.ndarray, seed: int) -> np.ndarray:
    keys = np.empty(len(words), np.uint64)
    for row in range(len(words)):
        key = _splitmix64(np.uint64(seed))
        for word in words[row]:
            key = _splitmix64(key ^ np.uint64(word))
        keys[row] = key
    return keys


@compiled
def _binomial(values: np.ndarray, n: int, seeds: np.ndarray) -> None:
    """p → k/n with k ~ B(n, p), by spending a uniform number on P(k) outward from the mode."""
    whole = math.lgamma(n + 1)
    for i in range(len(values)):
        p = min(max(values[i], 1e-300), 1 - 1e-16)
        low = high = k = min(int((n + 1) * p), n)
        ways = whole - math.lgamma(k + 1) - math.lgamma(n - k + 1)
        below = above = math.exp(ways + k * math.log(p) + (n - k) * math.log1p(-p))
        odds, left = p / (1 - p), (_splitmix64(seeds[i]) >> np.uint64(11)) / 2.0**53 - above
        while left > 0 and above + below > 1e-30:
            # With these brackets no division waits for the step before.
            above, high = above * (odds * (n - high) / (high + 1)), high + 1
            below, low = below * (low / (odds * (n - low + 1))), low - 1
            left -= above + below
            if left <= 0:
                k = high if left + below <= 0 else low
        values[i] = k / n
