"""The first loss on each ladder of particles, whose rungs are rising momentum offsets."""

from dataclasses import dataclass

import numpy as np

from quarkring.aperture.acceptance.flood_fill import round_length
from quarkring.aperture.tracking.engine import Engine
from quarkring.progress import progress

# The survivors in a row that a search wants beneath a loss. Where the lattice sets the edge, single
# chaotic losses occur up to five rungs inside it. The edge of the RF bucket is sharp.
CONFIRMING, CONFIRMING_BUCKET = 6, 2
BUCKET_REACH = 0.6  # wavelengths; a plain bucket reaches at most a half, and this allows for others
WIDEST_SPACING = 32  # of the rungs further in; less if that would leave a rung out on every ladder


@dataclass(frozen=True)
class FirstLosses:
    rung: np.ndarray  # of each ladder; the number of rungs if none was lost
    turn: np.ndarray  # full turns survived
    slipped: np.ndarray  # whether it left the RF bucket, and so has no place of loss
    before: np.ndarray  # [ladder, coordinate] of that particle, `age_before` turns in
    age_before: np.ndarray
    particle_turns: int


@dataclass(frozen=True)
class Bucket:
    """A particle has left it once its ct is over half a wave from that of the synchronous one."""

    lag: float  # of the synchronous particle at the start
    slip: float  # which that gains in each turn
    wavelength: float
    rungs: int  # that should fit in it


def first_losses(
    engine: Engine, start: np.ndarray, turns: int, bucket: Bucket, method: str
) -> FirstLosses:
    """`start` is [sign, position, rung, coordinate], in the second turn of the RF's count.

    A scan tracks every rung beneath the first loss. A search tracks those just beneath it, and a
    few further in, which differ from ladder to ladder. Where one of those is lost and the two above
    it are not, that rung is tracked on every ladder of that sign.
    """
    shape, particles = start.shape[:3], start.reshape(-1, 6).copy()
    age, slipped = np.ones(len(particles), np.int64), np.zeros(len(particles), bool)
    before, age_before = particles.copy(), age.copy()
    rungs, ages = np.arange(shape[2]), age.reshape(shape)
    spacing = 1 if method == "scan" else min(shape[1], WIDEST_SPACING)
    sparse = np.broadcast_to((rungs + np.arange(shape[1])[:, None]) % spacing == 0, shape).copy()
    step, end = round_length(engine, turns), turns + 1
    with progress(what="Finding the momentum aperture", unit="particle-turns") as bar:
        while True:
            lost = np.isnan(particles[:, 0]).reshape(shape)
            first = np.where(lost, rungs, len(rungs)).min(axis=2, keepdims=True)
            highest = np.where(ages == end, rungs, -1).max(axis=2, keepdims=True)
            # Two survivors just above a loss show a stop band, or a lone chaotic loss.
            suspect = lost & sparse & ~slipped.reshape(shape) & (rungs < len(rungs) - 2)
            done = (ages == end) & ~lost
            island = suspect & np.roll(done, -1, axis=2) & np.roll(done, -2, axis=2)
            sparse |= island.any(axis=1, keepdims=True)
            above = np.roll(suspect, 1, axis=2) | np.roll(
                suspect & ~np.roll(lost, -1, axis=2), 2, axis=2
            )
            # Beyond the bucket, a rung is tried only once those beneath it have survived.
            reach = np.maximum(bucket.rungs, highest + 1) + spacing
            at_bucket = (slipped.reshape(shape) & (rungs == first)).any(axis=2, keepdims=True)
            beneath = (rungs >= first - np.where(at_bucket, CONFIRMING_BUCKET, CONFIRMING)) & (
                first <= reach
            )
            wanted = (beneath | sparse & (rungs < reach)) & (rungs < first) | above & ~lost
            if not (front := (wanted & (ages < end)).ravel()).any():
                break
            before[front], age_before[front] = particles[front], age[front]
            engine.advance(particles, age, np.where(front, np.minimum(age + step, end), age))
            behind = particles[:, 5] - bucket.lag - bucket.slip * age
            slipped |= front & (np.abs(behind) > BUCKET_REACH * bucket.wavelength)
            particles[slipped] = np.nan
            bar.total = int((age - 1).sum() + (end - ages)[wanted].sum())
            bar.update(int((age - 1).sum()) - bar.n)
    chosen = np.arange(first.size) * len(rungs) + np.minimum(first.ravel(), len(rungs) - 1)
    return FirstLosses(
        first.ravel(),
        age[chosen] - 1,
        slipped[chosen],
        before[chosen],
        age_before[chosen],
        int(age.sum()),
    )
