"""Cost against error of `find_aperture`, of `at.get_acceptance` and of the paper's method.

    ./run python benchmarks/aperture.py STORE LATTICES

STORE is a folder that keeps every trajectory and each ring's figures, so that the benchmark can be
stopped and taken up again. LATTICES holds the real rings. The tables are those of the docs.
"""

import argparse
import hashlib
import heapq
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from aperture_peers import Fates, Setting, Truth, dense_edge, families, paper, replay, run, timer
from aperture_store import Store
from matplotlib.ticker import NullFormatter
from measure import RESOURCES, print_table
from scipy.stats import gmean

from quarkring import find_aperture, load_ring
from quarkring.aperture.acceptance.grid import Grid
from quarkring.aperture.acceptance.launch import find_range
from quarkring.aperture.acceptance.search import Aperture, measure
from quarkring.aperture.tracking.tracker import Tracker
from quarkring.report.style import BLACK, BLUE, GREEN, ORANGE, PURPLE, SKY, VERMILION, figure

TURNS, RAYS = 1000, 49
RINGS = ("builtin", "bessy2.mat", "diamond.mat", "bessy3.seq")
DEAREST_PEER = 2.5  # times our cost; beyond that the target is met whatever a peer's error
ALWAYS_REPLAYED = 50_000  # particle-turns
TOLERANCES = (0.03, 0.022, 0.016)  # beside the default
LABELS = (125, 250, 500, 1000)
STYLES = {
    "find_aperture": (VERMILION, "o"),
    "FLOODFILL": (BLUE, "s"),
    "RECURSIVE": (GREEN, "^"),
    "RADIAL": (ORANGE, "v"),
    "CARTESIAN": (SKY, "D"),
    "paper's method": (PURPLE, "x"),
}
Row = dict[str, Any]


def judged(
    method: str, setting: object, cost: int, readings: list[np.ndarray], truth: Truth
) -> Row:
    """A method's figures, by the best way to read its particles."""
    radii = min(readings, key=truth.error)
    return {
        "method": method,
        "setting": str(setting),
        "cost": cost,
        "error": truth.error(radii),
        "area": truth.excess_area(radii),
    }


def ours(found: Aperture, setting: str, truth: Truth) -> Row:
    radii = truth.on_rays(found.points[["x", "y"]].to_numpy().T / truth.half_axes)
    return judged("find_aperture", setting, found.particle_turns, [radii], truth)


def cheapest_first(store: Store, truth: Truth, target: Row) -> dict[Setting, Row]:
    """Replay AT's settings, those of each family in turn, while one could be the cheapest match."""
    rows: dict[Setting, Row] = {}
    queue = [(0, number, family) for number, family in enumerate(families())]
    ceiling = DEAREST_PEER * target["cost"]
    while queue:
        _, number, (setting, *finer) = heapq.heappop(queue)
        fates, ideal = Fates(store, truth, ceiling), Fates(store, truth, ceiling, presumed=1)
        try:
            # A dear setting is passed over if it would miss even with no islands and no chaos.
            hopeless = min(map(truth.error, replay(setting, ideal))) > 1.25 * target["error"]
            if hopeless and ideal.particle_turns > ALWAYS_REPLAYED and not setting.square_flood:
                if finer:
                    heapq.heappush(queue, (ideal.particle_turns, number, finer))
                continue
            readings = replay(setting, fates)
        except Fates.TooDear:
            continue
        rows[setting] = judged(setting.mode, setting, fates.particle_turns, readings, truth)
        if rows[setting]["error"] <= target["error"]:
            ceiling = fates.particle_turns
        elif finer:
            heapq.heappush(queue, (fates.particle_turns, number, finer))
        store.save()
    return rows


def race(lattice: Path, folder: Path) -> dict[str, Any]:
    ring = load_ring(lattice)
    tracker = Tracker(ring)
    digest = hashlib.sha256(lattice.read_bytes()).hexdigest()[:8]
    store = Store(tracker, folder / f"{lattice.stem}-{digest}.npz")
    with timer() as ranging:
        reach = find_range(tracker, TURNS)
    grid = Grid(reach.x, reach.y, RAYS)
    truth = dense_edge(store, grid, TURNS)
    replayed = measure(store, grid, TURNS)  # also pays for the imports, ahead of the timing
    store.save()
    curve = [ours(replayed, "default", truth)]
    peers = cheapest_first(store, truth, curve[0])
    matches = [setting for setting, row in peers.items() if row["error"] <= curve[0]["error"]]
    if matches:
        rival = min(matches, key=lambda setting: peers[setting]["cost"])
    else:  # any match costs more than this stand-in, so the ratio of turns is an upper bound
        floods = [setting for setting in peers if setting.square_flood]
        rival = max(floods, key=lambda setting: peers[setting]["cost"])

    with timer() as our_time:
        found = find_aperture(ring, TURNS, RAYS, processes=1)
    with timer() as their_time:
        readings, cost = run(rival, tracker, truth)
    assert np.array_equal(found.radii, replayed.radii)

    curve += [ours(measure(store, grid, TURNS, tolerance=t), f"{t}", truth) for t in TOLERANCES]
    for labels in LABELS:
        fates = Fates(store, truth)
        radii = paper(fates, labels, seed=0)
        curve.append(judged("paper's method", labels, fates.particle_turns, [radii], truth))
    # On its default 50 rays the search shares almost no particle with the dense scan.
    apart = ours(measure(store, Grid(reach.x, reach.y, 50), TURNS), "50 rays", truth)
    store.save()
    misses = np.abs(found.radii - grid.radii(truth.edge * grid.steps)) / found.radii_err
    return {
        "ours": curve[0] | {key: our_time[key] - ranging[key] for key in our_time},
        "theirs": judged(rival.mode, rival, cost, readings, truth) | their_time,
        "replayed": peers[rival],
        "matched": bool(matches),
        "apart": apart,
        "range": {"cost": found.range_turns} | ranging,
        "covered": [float((misses <= sigmas).mean()) for sigmas in (1, 2)],
        "area_err": found.area_err / found.area,
        "confirmed": float(found.confirmed.mean()),
        "curve": curve + list(peers.values()),
    }


def report(results: dict[str, dict[str, Any]]) -> None:
    def figures(row: Row) -> tuple[str, ...]:
        return f"{row['cost'] / 1e3:.0f}k", f"{row['error']:.2%}", f"{row['area']:+.1%}"

    def cheapest_within(rows: list[Row], error: float) -> str:
        peers = [row for row in rows if row["method"].isupper() and row["error"] <= error]
        return f"{min(row['cost'] for row in peers) / 1e3:.0f}k" if peers else "none"

    keys = ("cost", "cpu", "wall")
    ratios = {name: [r["ours"][k] / r["theirs"][k] for k in keys] for name, r in results.items()}
    print_table(
        ["ring", "method", "particle-turns", "radial error", "area", "CPU s", "wall s"],
        [
            (name, label, *figures(row), f"{row['cpu']:.1f}", f"{row['wall']:.1f}")
            for name, r in results.items()
            for label, row in (("find_aperture", r["ours"]), (r["theirs"]["setting"], r["theirs"]))
        ],
    )
    ratios["geometric mean"] = list(gmean(list(ratios.values())))
    print_table(
        ["ours / AT's", "particle-turns", "CPU time", "wall time"],
        [(name, *(f"{ratio:.2f}" for ratio in row)) for name, row in ratios.items()],
    )
    print_table(
        ["ring", "AT as accurate", "its replay", "AT to 2.5%", "ours on 50 rays", "range"],
        [
            (
                name,
                "yes" if r["matched"] else f"not within {DEAREST_PEER} × our cost",
                ", ".join(figures(r["replayed"])),
                cheapest_within(r["curve"], 0.025),
                ", ".join(figures(r["apart"])),
                f"{r['range']['cost'] / 1e3:.1f}k, {r['range']['cpu']:.1f} s",
            )
            for name, r in results.items()
        ],
    )
    print_table(
        ["ring", "radii within 1σ", "within 2σ", "area_err", "confirmed"],
        [
            (
                name,
                *(f"{c:.0%}" for c in r["covered"]),
                f"{r['area_err']:.1%}",
                f"{r['confirmed']:.0%}",
            )
            for name, r in results.items()
        ],
    )


def plot(path: Path, results: dict[str, dict[str, Any]]) -> None:
    """For each method, the settings that no other of its own beats in both cost and error."""
    rows = -(-len(results) // 2)
    with figure(path, 8.6, 3.1 * rows + 0.5) as canvas:
        panels = canvas.subplots(rows, 2, sharex=True, sharey=True, squeeze=False).ravel()
        for axes, (name, result) in zip(panels, results.items(), strict=False):
            curves = pd.DataFrame(result["curve"]).sort_values("cost")
            for method, (colour, marker) in STYLES.items():
                own = curves[curves["method"] == method]
                own = own[own["error"] == own["error"].cummin()]
                axes.plot(
                    own["cost"] / 1e3,
                    100 * own["error"],
                    marker + "-",
                    c=colour,
                    ms=4,
                    lw=1,
                    label=method,
                )
            for row, label in ((result["ours"], "run and timed"), (result["theirs"], None)):
                axes.scatter(
                    row["cost"] / 1e3, 100 * row["error"], 110, "none", ec=BLACK, label=label
                )
            axes.axhline(2.5, color=BLACK, lw=0.7, ls=":", label="2.5%")
            axes.set(title=name, xscale="log", yscale="log", xlim=(8, 1000), ylim=(0.1, 25))
            for axis, ticks in (
                (axes.xaxis, (10, 30, 100, 300, 1000)),
                (axes.yaxis, (0.1, 0.3, 1, 3, 10)),
            ):
                axis.set_ticks(ticks, [f"{tick:g}" for tick in ticks])
                axis.set_minor_formatter(NullFormatter())
        canvas.supxlabel("thousand particle-turns", size="medium")
        canvas.supylabel("mean radial error (%)", size="medium")
        canvas.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("lattices", type=Path)
    parser.add_argument("--rings", nargs="+", default=RINGS, help="files in LATTICES, or builtin")
    parser.add_argument("--resume", action="store_true", help="keep the rings already raced")
    parser.add_argument("--figure", type=Path, help="where to draw cost against error")
    arguments = parser.parse_args()
    arguments.store.mkdir(parents=True, exist_ok=True)
    results = {}
    for ring in arguments.rings:
        lattice = (
            RESOURCES / "ring/builtin.json" if ring == "builtin" else arguments.lattices / ring
        )
        kept = arguments.store / f"{lattice.stem}-race.json"
        if not (arguments.resume and kept.exists()):
            kept.write_text(json.dumps(race(lattice, arguments.store)))
        results[lattice.stem] = json.loads(kept.read_text())
    report(results)
    if arguments.figure:
        plot(arguments.figure, results)


if __name__ == "__main__":
    main()
