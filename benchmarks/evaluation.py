"""Error seeds, momentum apertures and frequency maps, beside AT.

    ./run python benchmarks/evaluation.py WHAT [LATTICES] [--rings NAME ...]

seeds       what the correction leaves in 20 seeds of each ring
correction  the time for a seed, beside a script on AT's response matrices
momentum    a seed's momentum aperture, beside AT's dense scan and its two searches
positions   a seed's lifetime from the default positions, beside that from every element
frequency   a map of 100 × 100, beside AT's
whole       the time for one seed with its 6D aperture and lifetime

LATTICES is a folder with any of the files in `rings.FILES`. Both sides have one core.
"""

import argparse
import contextlib
import io
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import at
import numpy as np
import pandas as pd
from measure import duration, print_table, timed
from rings import load_rings
from threadpoolctl import threadpool_limits

from quarkring import find_aperture, frequency_map, momentum_aperture, with_errors
from quarkring.aperture.acceptance.launch import find_range
from quarkring.aperture.lattice.error_seeds.seed import error_seed
from quarkring.aperture.lattice.orbit import without_apertures
from quarkring.aperture.tracking.tracker import Tracker

SEEDS, TURNS, POSITIONS = 20, 1000, 16
BEAM = {"bunch_current": 1e-3, "emittance_y": 10e-12}
COLUMNS_TIMED = 4  # of AT's response of the optics, which is extrapolated to every quadrupole
Row = list[str]


def seeds(ring: at.Lattice) -> Row:
    seconds, made = timed(lambda: [error_seed(ring, None, seed) for seed in range(SEEDS)], 1)
    left = pd.DataFrame([each.residuals for each in made]).abs()
    orbit, beat, tune = (left.filter(like=name).max(axis=1) for name in ("orbit", "beat", "tune"))
    good = ((orbit < 150e-6) & (beat < 0.02) & (tune < 0.002)).sum()
    worst = [f"{1e6 * orbit.max():.0f}", f"{beat.max():.2%}", f"{tune.max():.4f}"]
    kick = 1e6 * left.filter(like="corrector").max().max()
    return [f"{good} of {SEEDS}", *worst, f"{kick:.0f}", duration(seconds / SEEDS)]


def correction(ring: at.Lattice) -> Row:
    """AT's side builds each response once and applies none, so it is a lower bound."""
    ours, seed = timed(lambda: with_errors(ring), 2)
    bare = without_apertures(seed)
    quadrupoles = [k for k, each in enumerate(bare) if isinstance(each, at.Quadrupole) and each.K]

    def optics_response() -> None:
        variables = at.VariableList(
            at.RefptsVariable(k, "PolynomB", index=1, delta=1e-4, name=f"q{k}")
            for k in quadrupoles[:COLUMNS_TIMED]
        )
        observables = at.ObservableList(
            at.LocalOpticsObservable(seed.monitors, name) for name in ("beta", "dispersion")
        )
        at.ResponseMatrix(variables, observables, ring=bare).build(use_mp=False)

    def orbit_responses() -> None:
        for plane in (0, 1):
            at.OrbitResponseMatrix(bare, plane, seed.monitors, seed.correctors).build_analytical()

    peer = timed(orbit_responses, 1)[0]
    peer += timed(optics_response, 1)[0] * len(quadrupoles) / COLUMNS_TIMED
    return [duration(peer), duration(ours), f"{peer / ours:.0f}×"]


def dense_scan(ring: at.Lattice, positions: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """[position, sign] by AT alone, in steps of 0.001 up to `reach`."""
    orbits, found = ring.find_orbit(positions)[1], np.zeros_like(reach)
    for (row, side), most in np.ndenumerate(reach):
        offsets = np.sign(most) * np.arange(1, round(1e3 * abs(most)) + 1) / 1e3
        particles = orbits[row][:, None] + np.outer(np.eye(6)[4], offsets)
        particles[2] += 1e-6
        rotated = ring.rotate(positions[row])
        lost = rotated.track(particles, TURNS, refpts=None, losses=True)[2]["loss_map"].islost
        found[row, side] = np.append(0, offsets)[np.append(lost, True).argmax()]
    return found


def momentum(ring: at.Lattice) -> Row:
    seed = with_errors(ring)
    long = np.flatnonzero([element.Length > 0 for element in seed])
    positions = np.sort(np.random.default_rng(0).choice(long, POSITIONS, replace=False))
    seconds, found = timed(lambda: momentum_aperture(seed, TURNS, positions), 2)
    ours, radiating = np.column_stack([found.negative, found.positive]), found.ring
    truth = dense_scan(radiating, positions, ours + np.array([-0.005, 0.005]))
    peers: list[Callable[[], np.ndarray]] = [
        lambda: at.get_momentum_acceptance(radiating, 1e-3, 0.1, TURNS, positions)[0],
        lambda: at.momaperture_project2start(radiating, refpts=positions, nturns=TURNS, dptol=1e-3),
    ]
    beam = BEAM["emittance_y"], BEAM["bunch_current"]

    def lifetime(aperture: np.ndarray) -> float:
        return float(at.get_lifetime(radiating, *beam, momap=aperture, refpts=positions)[0])

    def accuracy(aperture: np.ndarray, seconds: float) -> str:
        close = np.mean(np.abs(np.sort(aperture) - truth) < 0.0021)
        return f"{close:.0%}, {seconds / lifetime(truth) - 1:+.1%}"

    row = [duration(seconds), accuracy(ours, found.lifetime(**BEAM))]
    for peer in peers:
        time, aperture = timed(peer, 1)
        row += [f"{duration(time)}, {time / seconds:.0f}×", accuracy(aperture, lifetime(aperture))]
    return row


def positions(ring: at.Lattice) -> Row:
    seed = with_errors(ring)
    few = momentum_aperture(seed, TURNS)
    dense = momentum_aperture(seed, TURNS, np.flatnonzero([each.Length > 0 for each in seed]))
    short, full = few.lifetime(**BEAM), dense.lifetime(**BEAM)
    return [
        str(len(few.s)),
        f"{len(dense.s):,}",
        f"{full / 3600:.2f} h",
        f"{short / full - 1:+.1%}",
    ]


def frequency(ring: at.Lattice) -> Row:
    """AT is timed on four of the rows, which are spread over the map."""
    reach = find_range(Tracker(ring), 1024)
    x, y = np.meshgrid(np.linspace(-reach.x, reach.x, 100), reach.y * np.arange(0.5, 100) / 100)
    ours, _ = timed(lambda: frequency_map(ring, x, y), 2)
    window = 1e3 * np.array([-reach.x, reach.x, reach.y / 8, 7 * reach.y / 8])
    with contextlib.redirect_stdout(io.StringIO()):
        peer, (table, _) = timed(
            lambda: at.fmap_parallel_track(ring, list(window), [99, 3], pool_size=1), 1
        )
    same = frequency_map(ring, 1e-3 * table[:, 0] + 1e-9, 1e-3 * table[:, 1] + 1e-9)
    regular, tunes = same["diffusion"] < -7, same[["tune_x", "tune_y"]].to_numpy()
    differences = np.abs(np.minimum(tunes, 1 - tunes) - np.minimum(table, 1 - table)[:, 2:4])
    typical = np.median(differences[regular].max(axis=1))
    return [duration(25 * peer), duration(ours), f"{25 * peer / ours:.0f}×", f"{typical:.0e}"]


def whole(ring: at.Lattice) -> Row:
    first, seed = timed(lambda: with_errors(ring), 1)
    second, aperture = timed(lambda: find_aperture(seed, TURNS, six_d=True), 1)
    third, lifetime = timed(lambda: momentum_aperture(seed, TURNS).lifetime(**BEAM), 1)
    times = map(duration, (first, second, third, first + second + third))
    return [*times, f"{1e6 * aperture.area:.0f} mm²", f"{lifetime / 3600:.1f} h"]


JOBS: dict[str, tuple[Callable[[at.Lattice], Row], str]] = {
    "seeds": (seeds, "within the limits|orbit, µm|β-beat|tune|strongest corrector, µrad|per seed"),
    "correction": (correction, "AT|ours|ratio"),
    "momentum": (
        momentum,
        "ours|accuracy|`get_momentum_acceptance`|accuracy|`project2start`|accuracy",
    ),
    "positions": (positions, "positions|elements|lifetime from all|error from the few"),
    "frequency": (frequency, "AT|ours|ratio|tunes differ by"),
    "whole": (whole, "correction|aperture|lifetime|together|area|lifetime"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=JOBS)
    parser.add_argument("lattices", nargs="?", type=Path)
    parser.add_argument("--rings", nargs="+")
    arguments = parser.parse_args()
    work, headings = JOBS[arguments.what]

    def rows() -> Iterator[Row]:
        for name, ring in load_rings(arguments.lattices, arguments.rings).items():
            yield [name, *work(ring)]

    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        print_table(["ring", *headings.split("|")], rows())


if __name__ == "__main__":
    main()
