"""Every public function and target: small, at its usual size, and at ten times that.

python benchmarks/wide.py [functions | TARGET …]
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import at
import numpy as np
import pandas as pd
import yaml
from measure import RESOURCES, duration, events, print_table, timed
from qiskit.circuit.library import zz_feature_map

import quarkring as q
from quarkring.tagging.simulation import simulate

STORED = RESOURCES.parent / "tests" / "stored" / "format-1"
SMOKE = yaml.safe_load((RESOURCES / "presets" / "smoke.yaml").read_bytes())
FILE_EVENTS = 10_000
# The baselines are other libraries' work, and at ten times would take an hour.
TEN_TIMES: dict[str, Any] = {
    "boundary": {"aperture": {"turns": 10_000}},
    "lifetime": {"aperture": {"turns": 10_000}},
    "frequency_map": {"aperture": {"frequency_map": {"points": 253}}},
    "aperture": {"aperture": {"particles": 50_000, "n_train": 20_000, "n_validation": 5000}},
    "tagging": {
        "tagging": {
            "n_train": 1_000_000,
            "n_validation": 300_000,
            "n_test": 500_000,
            "run": ["gaussian", "tracks"],
        }
    },
}


def event_file(folder: Path) -> Path:
    file, detector = folder / "events.parquet", RESOURCES / "detector.yaml"
    simulate(file, folder / "counts.json", detector=detector, seed=4, chunk=0, events=FILE_EVENTS)
    return file


def functions(folder: Path) -> Iterator[tuple[str, ...]]:
    rows, flavour = events(80_000)
    rows, angles = 0.1 * rows, np.clip(rows[:, ::5][:, :8], -1.5, 1.5)
    file, ring = event_file(folder), q.load_ring(RESOURCES / "ring" / "builtin.json")
    frame = q.read_events([file] * 100)
    tags = np.tanh(np.random.default_rng(0).normal(frame["flavour"], 2))
    zz, gaussian = q.CircuitKernel(zz_feature_map(8)), q.GaussianKernel()

    seed = q.with_errors(ring)

    def fitting(model: Any, table: Any) -> Callable[[int], Any]:
        return lambda n: model.fit(table[:n], flavour[:n])

    def ensemble(n: int) -> Any:
        return fitting(q.BoostedEnsemble(gaussian, -(-n // 2000)), rows)(n)

    def tracks(n: int) -> Any:
        return q.TrackTagger(random_state=0).fit(frame[:n], frame["flavour"][:n])

    def tagging(n: int) -> Any:
        return q.load_model(STORED / "tracks.npz").decision_function(frame[:n])

    def lattice(elements: int) -> Any:
        if not (path := folder / f"{elements}.mat").exists():
            cell = ring[: len(ring) // 8]
            markers = [at.Marker(f"M{index}") for index in range(elements - len(ring))]
            (cell if elements < len(ring) else ring + markers).save(path)
        return q.load_ring(path)

    cases: list[tuple[str, str, int, int, Callable[[int], Any]]] = [
        ("`GaussianKernel`", "rows", 20, 2000, lambda n: gaussian(rows[:n])),
        ("`QubitKernel`", "rows", 20, 2000, lambda n: q.QubitKernel()(rows[:n])),
        ("`CircuitKernel`, 8-qubit ZZ", "rows", 20, 2000, lambda n: zz(angles[:n])),
        ("`KernelSVC.fit`", "rows", 20, 2000, fitting(q.KernelSVC(gaussian), rows)),
        ("`BoostedEnsemble.fit`, 2,000 per member", "rows", 20, 8000, ensemble),
        ("`VQC.fit`, 4 qubits", "rows", 20, 1000, fitting(q.VQC(), angles[:, :4])),
        ("`TrackTagger.fit`", "events", 200, 10_000, tracks),
        ("`read_events`", "files of 10,000", 1, 10, lambda n: q.read_events([file] * n)),
        (
            "`tagging_efficiency`, with its table",
            "events",
            20,
            50_000,
            lambda n: q.tagging_efficiency(frame["flavour"][:n], tags[:n]).table,
        ),
        ("`load_model` and tagging, a small track tagger", "events", 1, 50_000, tagging),
        ("`load_ring`", "elements", len(ring) // 8, len(ring), lattice),
        ("`find_aperture`", "turns", 50, 1000, lambda n: q.find_aperture(ring, turns=n)),
        ("`find_aperture`", "rays", 5, 50, lambda n: q.find_aperture(ring, rays=n)),
    ]
    cases += [
        (
            "`track`, 100 turns",
            "particles",
            1,
            1000,
            lambda n: q.track(ring, np.zeros((6, n)), 100),
        ),
        ("`momentum_aperture`", "positions", 2, 40, lambda n: q.momentum_aperture(seed, count=n)),
        (
            "`frequency_map`",
            "particles",
            1,
            1000,
            lambda n: q.frequency_map(ring, [1e-3] * n, 1e-3),
        ),
    ]
    for name, unit, small, usual, work in cases:
        times = [duration(timed(partial(work, n), 2)[0]) for n in (small, usual, 10 * usual)]
        yield name, f"{small:,} and {usual:,} {unit}", *times


def workflow(folder: Path, target: str, changes: dict[str, Any]) -> str:
    """The wall time of a run from nothing, and of one with nothing to do."""
    work = Path(tempfile.mkdtemp(dir=folder))
    (work / "changes.yaml").write_text(yaml.safe_dump(changes or {"seed": 1}))
    command = [sys.executable, "-m", "snakemake", target, "-s", str(q.SNAKEFILE), "--cores", "2"]
    run = partial(subprocess.run, cwd=work, check=True, capture_output=True)
    first, second = (
        timed(lambda: run([*command, "--configfile", "changes.yaml"]), 1)[0] for _ in "12"
    )
    shutil.rmtree(work)
    return f"{duration(first)}, then {duration(second)}"


def target_row(folder: Path, target: str) -> tuple[str, ...]:
    if target != "apply":
        sizes: tuple[dict[str, Any], ...] = SMOKE, {}, TEN_TIMES[target]
        return f"`{target}`", *(workflow(folder, target, changes) for changes in sizes)
    table, model, times = pd.read_parquet(event_file(folder)), str(STORED / "tracks.npz"), []
    for count in (100, 100_000, 1_000_000):
        table.iloc[np.arange(count) % len(table)].to_parquet(file := folder / "new.parquet")
        changes = {"tagging": {"apply": str(file), "apply_with": model}}
        times.append(workflow(folder, target, changes))
    return "`apply`", *times


if __name__ == "__main__":
    wanted = sys.argv[1:] or ["functions", "apply", *TEN_TIMES]
    with tempfile.TemporaryDirectory() as scratch:
        if "functions" in wanted:
            headings = "function", "small and usual size", "small", "usual", "ten times"
            print_table(headings, functions(Path(scratch)))
        if targets := [name for name in wanted if name != "functions"]:
            rows = (target_row(Path(scratch), target) for target in targets)
            print_table(("target", "small", "usual", "ten times"), rows)
