"""Frequency maps: each particle's tunes, and how far they drift."""

from contextlib import suppress
from typing import Any

import at
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import fft

from quarkring.aperture.acceptance._naff import refine
from quarkring.aperture.lattice.modes import find_modes
from quarkring.aperture.lattice.orbit import closed_orbit, without_apertures
from quarkring.aperture.result import Plottable, location
from quarkring.aperture.tracking.tracker import OFF_MID_PLANE, Tracker
from quarkring.errors import UserError, check_count
from quarkring.fast.threads import parallel_map, slices
from quarkring.progress import progress

FEWEST_TURNS, MOST_TURNS = 32, 1_000_000
RECORDED = 2**19  # particles × turns whose coordinates are held at once
FEWEST_IN_BATCH = 16
ANALYSED_TOGETHER = 32  # particles, whose signals then stay in the processor's cache
WEAK = 0.1  # of the other plane's amplitude, beneath which that plane may drive the strongest line
DRIVEN, MASKED_BINS = np.array([-3, -2, -1, 1, 2, 3]), 3  # multiples of the other plane's tune
SMALLEST_DRIFT = 1e-16


class FrequencyMap(Plottable, pd.DataFrame):
    """`x, y, tune_x, tune_y, diffusion, dp, turns_survived`. `attrs` has `turns` and `location`."""

    _drawn_by = ("acceptance.frequency_plots", "draw_result")


def frequency_map(
    ring: at.Lattice,
    x: ArrayLike,
    y: ArrayLike,
    turns: int = 1024,
    dp: ArrayLike = 0.0,
    *,
    observe: str | float | None = None,
    physical_apertures: bool = True,
    engine: str = "fast",
    processes: int | None = None,
) -> FrequencyMap:
    """The tunes in 4D of a particle at each x and y, in metres from the closed orbit.

    `dp` is one momentum offset, or one for each particle. The tunes are those of the first half of
    the turns, in [0, 1), and `diffusion` is log₁₀ of their distance from those of the second half.
    All three are NaN for a lost particle, and where one of several offsets has no stable orbit.
    """
    check_count("turns", turns, FEWEST_TURNS, MOST_TURNS)
    x, y, offsets = _launch_points(x, y, dp)
    only = float(offsets[0]) if len(offsets) and np.ptp(offsets) == 0 else 0.0
    tracker = Tracker(ring, only, False, observe, physical_apertures, None, engine, processes)
    found = FrequencyMap(analyse(tracker, x, y, offsets, turns))
    found.attrs = {"turns": turns, "location": location(observe)}
    return found


def _launch_points(*given: Any) -> list[np.ndarray]:
    try:
        arrays = np.broadcast_arrays(*(np.asarray(each, float) for each in given))
    except TypeError, ValueError:
        raise UserError(
            "x, y and dp must be numbers, or arrays of one shape with an entry for each particle; "
            "numpy.meshgrid makes those of a grid."
        ) from None
    if not all(np.all(np.abs(each) < 1) for each in arrays):
        raise UserError("x and y are in metres and dp is a fraction, so each must be less than 1.")
    return [each.ravel() for each in arrays]


def analyse(
    tracker: Tracker, x: np.ndarray, y: np.ndarray, dp: np.ndarray, turns: int
) -> pd.DataFrame:
    offsets, which = np.unique(dp, return_inverse=True)
    orbits, to_modes, linear = _closed_orbits(tracker.ring, offsets)
    # A particle with no amplitude in a plane has no tune there.
    start = orbits[which]
    start[:, [0, 2]] += np.where((points := np.column_stack([x, y])) == 0, OFF_MID_PLANE, points)
    tunes, survived = np.full((len(x), 2, 2), np.nan), np.zeros(len(x), np.int64)
    order = np.argsort(which, kind="stable")  # particles of one momentum share merged stretches
    with progress(what="Frequency map", unit="particles", total=len(x)) as bar:
        for part in slices(len(x), max(FEWEST_IN_BATCH, RECORDED // turns)):
            batch = order[part]
            tracked = tracker.engine.track(start[batch].T, turns, record=True, path_length=False)
            survived[batch] = tracked.turns_survived
            assert tracked.trajectory is not None
            recorded, alive = tracked.trajectory.transpose(1, 2, 0), np.flatnonzero(~tracked.lost)

            def work(
                piece: slice,
                batch: np.ndarray = batch,
                recorded: np.ndarray = recorded,
                alive: np.ndarray = alive,
            ) -> None:
                own = which[batch[alive[piece]]]
                motion = recorded[alive[piece], :, :4] - orbits[own, None, :4]
                signals = to_modes[own] @ motion.transpose(0, 2, 1)
                tunes[batch[alive[piece]]] = _tunes_of_halves(signals, linear[own])

            parallel_map(work, slices(len(alive), ANALYSED_TOGETHER))
            bar.update(len(batch))
    drift = np.hypot(*((tunes[..., 1] - tunes[..., 0] + 0.5) % 1 - 0.5).T)
    columns = {"x": x, "y": y, "tune_x": tunes[:, 0, 0], "tune_y": tunes[:, 1, 0]}
    columns["diffusion"] = np.log10(np.maximum(drift, SMALLEST_DRIFT))
    return pd.DataFrame(columns | {"dp": dp, "turns_survived": survived})


def _closed_orbits(ring: at.Lattice, offsets: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each offset: the orbit, the matrix that gives the modes' amplitudes, and the tunes."""
    bare, count = without_apertures(ring), len(offsets)
    orbits, tunes = np.full((count, 6), np.nan), np.zeros((count, 2))
    to_modes = np.zeros((count, 2, 4), complex)
    for number, dp in enumerate(progress(offsets, what="Closed orbits", unit="offsets")):
        with suppress(UserError):
            orbit = closed_orbit(bare, float(dp))
            if modes := find_modes(bare, orbit, np.zeros(1, int)):
                orbits[number], to_modes[number] = orbit, np.linalg.inv(modes.basis[0])[::2]
                tunes[number] = np.angle(modes.eigenvalues[::2]) / (2 * np.pi)
    return orbits, to_modes, tunes


def _tunes_of_halves(signals: np.ndarray, linear: np.ndarray) -> np.ndarray:
    """From [particle, plane, turn] to [particle, plane, half], with a Hann window on each half."""
    count, size = len(signals), signals.shape[2] // 2
    halves = signals[..., : 2 * size].reshape(count, 2, 2, size)
    window = np.sin(np.pi * np.arange(size) / size) ** 2
    halves = (halves - (halves @ window)[..., None] / window.sum()) * window
    spectra = fft.fft(halves)
    power = spectra.real**2 + spectra.imag**2
    peaks, heights = power.argmax(axis=3), power.max(axis=3)
    for particle, plane, half in np.argwhere(heights < WEAK**2 * heights[:, ::-1]):
        lines = DRIVEN * peaks[particle, 1 - plane, half] / size
        apart = np.abs((lines - linear[particle, plane] + 0.5) % 1 - 0.5)
        reach = MASKED_BINS + np.abs(DRIVEN) // 2
        own = power[particle, plane, half]
        for line, bins in zip(
            lines[apart * size > 2 * reach], reach[apart * size > 2 * reach], strict=True
        ):
            own[(round(line * size) + np.arange(-bins, bins + 1)) % size] = 0
        peaks[particle, plane, half] = own.argmax()
    tunes = peaks.ravel() / size
    refine(halves.reshape(-1, size), tunes)
    return np.asarray(tunes.reshape(count, 2, 2) % 1 % 1)  # the first gives 1 for a tiny negative
