"""Learning a scale for each feature from labels, together with some landmark states.

The scales s and the landmarks c are those of a small model on coherent states, whose log-odds are

    z(E) = b + Σₜ qₜ Σₗ wₗ exp(−‖s·(t − cₗ)‖²),

over the tracks t of an event, with charges q. A row of a plain table is one track with q = 1. Near
its peak every fidelity kernel is such a Gaussian, so the scales serve other circuits too.
"""

import numpy as np
from numpy.typing import ArrayLike

from quarkring.errors import UserError
from quarkring.quantum.adam import adam
from quarkring.quantum.gaussian import coherent

LANDMARKS, BATCH, MOST_ROWS = 128, 256, 200_000
FIRST_SHARPNESS = 0.53  # Σs² at the start, for features of unit variance
RATES = {"scale": 0.02, "centre": 0.04, "readout": 0.06, "bias": 0.02}
# The decay towards the start, times the number of rows: fewer rows get a stronger decay.
DECAYS = {"scale": 12.0, "centre": 0.0, "readout": 20.0, "bias": 0.0}
FEWEST_ROWS_FOR_DECAY = 200
WARM_UP = 20  # steps
MOST_CLASSES = 30  # more are most likely the values of a regression


def learn_scales(
    charges: np.ndarray,
    tracks: np.ndarray,
    y: ArrayLike | None,
    sample_weight: ArrayLike | None,
    odd: bool,
    landmarks: int = LANDMARKS,
    seed: int = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """The scale of each feature, and the landmarks [landmark, feature] in the features' own units.

    `charges` is [event, slot], with 0 for an empty slot, and `tracks` is [event, slot, feature].
    An `odd` model has no bias b. Of more than two classes, each is told from the rest: the scales
    are then the root mean square of theirs, and each gives a share of the landmarks.
    """
    classes, label = np.unique([] if y is None else np.asarray(y), return_inverse=True)
    if not 2 <= len(classes) <= MOST_CLASSES or label.shape != (len(charges),):
        raise UserError(
            f'A "trained" scale needs y, with one of 2 to {MOST_CLASSES} classes for each row.'
        )
    weight = np.ones(len(label)) if sample_weight is None else np.asarray(sample_weight, float)
    if weight.shape != label.shape or not (weight.min() >= 0 and 0 < weight.sum() < np.inf):
        raise UserError("sample_weight must have a number for each row: none negative, not all 0.")
    if len(classes) == 2:
        return _train(charges, tracks, label == 1, weight, odd, landmarks, seed)
    found = [
        _train(charges, tracks, label == own, weight, odd, landmarks, seed)
        for own in range(len(classes))
    ]
    shares = [centres[own :: len(found)] for own, (_, centres) in enumerate(found)]
    return np.sqrt(np.mean([scale**2 for scale, _ in found], axis=0)), np.concatenate(shares)


def _train(
    charges: np.ndarray,
    tracks: np.ndarray,
    positive: np.ndarray,
    weight: np.ndarray,
    odd: bool,
    landmarks: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    label, weight = 2.0 * positive - 1, weight / weight.mean() / BATCH
    random, rows = np.random.default_rng(seed), min(len(label), MOST_ROWS)
    sample = sample_tracks(charges, tracks, 20_000, random)
    mean, spread = sample.mean(axis=0), np.where(np.ptp(sample, axis=0), sample.std(axis=0), 1)
    rest = float(np.log(FIRST_SHARPNESS / len(mean)) / 2)
    start = {"scale": np.full(len(mean), rest), "centre": (sample[:landmarks] - mean) / spread}
    start |= {"readout": np.zeros(len(start["centre"])), "bias": np.zeros(1)}
    values = {name: np.ascontiguousarray(own, np.float32) for name, own in start.items()}
    moments = {name: np.zeros((2, own.size), np.float32) for name, own in values.items()}

    steps = max(100, round(300 * (rows / 2000) ** 0.63))
    for step in range(1, steps + 1):
        chosen = random.integers(len(label), size=BATCH)
        event, slot = np.nonzero(charges[chosen])
        if not len(event):
            continue
        points = ((tracks[chosen[event], slot] - mean) / spread).astype(np.float32)
        batch = points, charges[chosen[event], slot], event, label[chosen], weight[chosen]
        share = min(step / WARM_UP, 2 * (1 - step / steps) + 0.02, 1)
        for name, gradient in _gradient(values, *batch).items():
            rate = share * RATES[name] * (name != "bias" or not odd)
            decay = share * DECAYS[name] / max(rows, FEWEST_ROWS_FOR_DECAY)
            flat, towards = gradient.astype(np.float32).ravel(), rest * (name == "scale")
            adam(values[name].reshape(-1), flat, moments[name], step, rate, decay, towards)
    return np.exp(values["scale"], dtype=float) / spread, values["centre"] * spread + mean


def sample_tracks(
    charges: np.ndarray, tracks: np.ndarray, count: int, random: np.random.Generator
) -> np.ndarray:
    """[track, feature] of at most `count` of the tracks, in a random order."""
    event, slot = np.nonzero(charges)
    if not len(event):
        raise UserError("None of the training events has a track.")
    chosen = random.choice(len(event), min(count, len(event)), replace=False)
    return np.asarray(tracks[event[chosen], slot[chosen]])


def _gradient(
    values: dict[str, np.ndarray],
    points: np.ndarray,
    charge: np.ndarray,
    event: np.ndarray,
    label: np.ndarray,
    weight: np.ndarray,
) -> dict[str, np.ndarray]:
    """Of the weighted log loss. `event` numbers the event of each point."""
    scale, readout = np.exp(values["scale"]), values["readout"]
    x, c = points * scale, values["centre"] * scale
    overlaps = coherent.overlaps(coherent.states(x, 1.0), coherent.states(c, 1.0), False)
    each = overlaps @ readout
    log_odds = values["bias"] + np.bincount(event, charge * each, len(label))
    by_log_odds = weight * (np.tanh(log_odds / 2) - label) / 2
    by_track = (by_log_odds[event] * charge).astype(np.float32)
    by_readout = by_track @ overlaps
    moment = overlaps.T @ (x * by_track[:, None]) * readout[:, None]
    pull = moment - (by_readout * readout)[:, None] * c  # Σ ∂loss/∂ln K · (x − c), by landmark
    by_scale = 2 * (((moment + pull) * c).sum(axis=0) - (each * by_track) @ (x * x))
    return {
        "scale": by_scale,
        "centre": 2 * pull * scale,
        "readout": by_readout,
        "bias": by_log_odds.sum(keepdims=True),
    }
