"""`track` against AT's `Lattice.track`, on one core.

    ./run python benchmarks/tracking.py [LATTICES] [--only rings|untuned]

LATTICES is a folder with any of the files in `rings.FILES`. AT is timed on a part of each job and
extrapolated, and that part is where the answers are compared.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import at
import numpy as np
from measure import duration, print_table, timed
from rings import load_rings, with_multipole_errors, with_offsets
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from quarkring import track
from quarkring.aperture.lattice.equilibrium import with_usual_rf

PARTICLES, TURNS = 256, 1000
PEER_SECONDS = 0.4


def beam(count: int, spread: float = 0.0) -> np.ndarray:
    """Particles near enough to the axis that all survive, with this rms momentum offset."""
    sizes = np.array([1e-4, 5e-6, 5e-5, 5e-6, spread, 0])[:, None]
    return sizes * np.random.default_rng(0).normal(size=(6, count))


def compare(ring: at.Lattice, particles: np.ndarray, turns: int) -> tuple[float, float, float]:
    """Seconds per particle-turn for AT and for us, and the largest difference after three turns."""
    part = particles[:, :32]
    expected = ring.track(part, 3)[0][:, :, 0, -1]
    found = track(ring, np.tile(part, 2), 3).coordinates[:, : part.shape[1]]

    def peer(count: int) -> float:
        return timed(lambda: ring.track(part, count, refpts=None), 2)[0]

    # AT's preparation is counted once, as ours is.
    first = peer(1)
    extra = int(np.clip(PEER_SECONDS / first, 2, turns))
    while peer(1 + extra) < 3 * first:  # or the difference below would be mostly noise
        extra *= 4
    each = (peer(1 + extra) - first) / extra / part.shape[1]
    began = time.perf_counter()
    tracked = track(ring, particles, turns)
    ours = time.perf_counter() - began
    if ours < 1:
        ours = min(ours, timed(lambda: track(ring, particles, turns), 2)[0])
    assert not tracked.lost.any()
    work = tracked.particle_turns
    return (
        each + max(first - each * part.shape[1], 0) / work,
        ours / work,
        np.abs(found - expected).max(),
    )


def ring_rows(rings: dict[str, at.Lattice]) -> Iterator[list[str]]:
    ratios = []
    for name, ring in rings.items():
        flat = compare(ring, beam(PARTICLES), TURNS)
        cases = [
            flat,
            compare(with_offsets(ring), beam(PARTICLES), TURNS),
            compare(ring, beam(PARTICLES, 1e-3), TURNS // 5),
            compare(with_usual_rf(ring), beam(PARTICLES), TURNS // 5),
            compare(ring, beam(1), TURNS),
            compare(with_usual_rf(ring), beam(1), TURNS),
        ]
        ratios.append([peer / ours for peer, ours, _ in cases])
        worst = max(difference for *_, difference in cases)
        yield [name, duration(flat[0]), duration(flat[1]), *map(times, ratios[-1]), f"{worst:.0e}"]
    yield ["**geometric mean**", "", "", *(f"**{times(mean)}**" for mean in gmean(ratios)), ""]


def untuned_rows(rings: dict[str, at.Lattice]) -> Iterator[list[str]]:
    small, large = rings["built-in"], rings["ESRF-EBS"]
    for label, ring, particles, turns in (
        ("a million particles, 10 turns, built-in", small, beam(1_000_000), 10),
        ("32 particles, 100,000 turns, built-in", small, beam(32), 100_000),
        ("256 particles, 10 turns, ESRF-EBS", large, beam(PARTICLES), 10),
        ("multipole errors, built-in", with_multipole_errors(small), beam(PARTICLES), 200),
        ("multipole errors, ESRF-EBS", with_multipole_errors(large), beam(PARTICLES), 20),
    ):
        peer, ours, difference = compare(ring, particles, turns)
        yield [label, duration(peer), duration(ours), times(peer / ours), f"{difference:.0e}"]


def times(ratio: float) -> str:
    return f"{ratio:.1f}×" if ratio < 10 else f"{ratio:.0f}×"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lattices", nargs="?", type=Path)
    parser.add_argument("--only", choices=["rings", "untuned"])
    arguments = parser.parse_args()
    rings = load_rings(arguments.lattices)
    with threadpool_limits(1):
        if arguments.only != "untuned":
            cases = ["4D", "misaligned", "own momenta", "6D", "one, 4D", "one, 6D"]
            print_table(["ring", "AT", "`track`", *cases, "difference"], ring_rows(rings))
        if arguments.only != "rings":
            print_table(["job", "AT", "`track`", "ratio", "difference"], untuned_rows(rings))


if __name__ == "__main__":
    main()
