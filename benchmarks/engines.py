"""The engines beside their fastest peers, as the first tables of docs/results/performance.md.

./run python -m uv pip install qulacs qiskit-machine-learning
./run python benchmarks/engines.py [part of a job's function name ...]
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import peers
from measure import RESOURCES, duration, events, print_table, timed
from qiskit.circuit.library import zz_feature_map
from sklearn.metrics.pairwise import rbf_kernel
from threadpoolctl import threadpool_info, threadpool_limits

from quarkring import VQC, BoostedEnsemble, CircuitKernel, GaussianKernel, QubitKernel, load_ring
from quarkring.learn.preprocessing import Preprocessing
from quarkring.learn.vqc.readout import fitted_loss
from quarkring.quantum.gaussian import reference as gaussian_reference
from quarkring.quantum.scale import auto_scale

SHARES: list[tuple[str, str, str, str]] = []


@dataclass
class Race:
    job: str
    peer: str
    theirs: float
    ours: float
    target: float | None
    difference: float
    tolerance: float = 1e-5

    def row(self) -> tuple[str, ...]:
        if not self.difference <= self.tolerance:
            sys.exit(f"{self.job}: the answers differ by {self.difference:.2g}.")
        ratio = self.theirs / self.ours
        times = duration(self.theirs), duration(self.ours)
        shown = f"{ratio:,.0f}×" if ratio > 20 else f"{ratio:.1f}×"
        target = f"{self.target:,g}×" if self.target else ""
        return self.job, self.peer, *times, f"**{shown}**", target, f"{self.difference:.0e}"


def apart(ours: np.ndarray, theirs: np.ndarray) -> float:
    return float(np.abs(ours - theirs).max())


@cache
def peak_flops() -> float:
    square = np.random.default_rng(0).random((2, 4096, 4096), np.float32)
    return 2 * 4096**3 / timed(lambda: square[0] @ square[1], 10)[0]


def share_of_peak(job: str, operations: float, seconds: float) -> None:
    rate, peak = operations / seconds, peak_flops()
    SHARES.append((job, f"{rate / 1e9:.0f} GFLOP/s", f"{peak / 1e9:.0f}", f"{rate / peak:.0%}"))


def scaled(kernel: GaussianKernel | QubitKernel, count: int, pca: int | None = None) -> np.ndarray:
    """Events at the workflow's default scale."""
    rows = events()[0]
    rows = Preprocessing.standard(rows, pca)(rows) if pca else rows
    return rows[:count] * np.float32(auto_scale(kernel, rows))


def coherent_gram() -> Iterator[Race]:
    rows = events()[0][:10_000]
    theirs, expected = timed(lambda: rbf_kernel(rows, gamma=0.01))
    ours, gram = timed(lambda: GaussianKernel()(rows), 5)
    job = "Gaussian Gram, depth 1, 10,000 × 130"
    share_of_peak(job, 130 * len(rows) ** 2, ours)
    yield Race(job, "scikit-learn `rbf_kernel`, float32", theirs, ours, 2, apart(gram, expected))


def squeezed_gram() -> Iterator[Race]:
    from thewalrus.quantum import fidelity

    for depth, modes, count in [*((d, 130, 1000) for d in range(2, 7)), (6, 5, 3000)]:
        kernel = GaussianKernel(depth)
        rows = scaled(kernel, count, 5 if modes == 5 else None)
        first, *others = gaussian_reference.states(rows[:21], depth, 0.1, 0.1)
        theirs, expected = timed(
            lambda a=first, rest=others: [fidelity(a[0], a[1:], b[0], b[1:]).real for b in rest]  # type: ignore[misc]
        )
        ours, gram = timed(lambda kernel=kernel, rows=rows: kernel(rows))  # type: ignore[misc]
        yield Race(
            f"Gaussian Gram, depth {depth}, {count:,} × {modes}, per pair",
            "thewalrus `fidelity`",
            theirs / len(others),
            ours / (count * (count + 1) / 2),
            2000 if modes == 130 else 1000,
            apart(gram[0, 1:21], expected),
        )


def qubit_gram() -> Iterator[Race]:
    kernel = QubitKernel()
    rows, template = scaled(kernel, 5000), kernel.template(130)
    circuit = peers.to_qulacs(template)
    stepping, states = timed(lambda: peers.qulacs_run(circuit, rows, "state"), 1)
    ours, found = timed(lambda: kernel.states(rows))
    each = stepping / len(rows), ours / len(rows)
    yield Race("qubit states, 10 × 52, per state", "Qulacs", *each, 10, apart(found, states))
    product, expected = timed(lambda: peers.gram_of_states(states))
    whole, gram = timed(lambda: kernel(rows))
    job, peer = "qubit Gram, 5,000 events, states included", "Qulacs, then a complex64 product"
    share_of_peak(
        "qubit Gram, 5,000 events, given the states", 3 * 1024 * len(rows) ** 2, whole - ours
    )
    yield Race(job, peer, stepping + product, whole, 8, apart(gram, expected))
    theirs, expected = timed(lambda: peers.statevector_kernel(template, rows[:100]), 1)
    ours, gram = timed(lambda: kernel(rows[:100]))
    peer = "Qiskit ML `FidelityStatevectorKernel`"
    yield Race("qubit Gram, 100 events", peer, theirs, ours, None, apart(gram, expected))


def own_circuit() -> Iterator[Race]:
    circuit, rows = zz_feature_map(10), np.random.default_rng(0).uniform(2.9, 3.3, (2000, 10))
    theirs, expected = timed(lambda: peers.statevector_kernel(circuit, rows), 1)
    ours, gram = timed(lambda: CircuitKernel(circuit)(rows))
    job, peer = (
        "`CircuitKernel`, 10-qubit ZZ map, 2,000 rows",
        "Qiskit ML `FidelityStatevectorKernel`",
    )
    yield Race(job, peer, theirs, ours, 20, apart(gram, expected))


def boosted_member() -> Iterator[Race]:
    from quarkring.learn.ensemble.solver import Solver

    gram, label = GaussianKernel()(scaled(GaussianKernel(), 10_000)), events()[1][:10_000]
    double = gram.astype(float)
    with threadpool_limits(1):
        theirs, alphas = timed(lambda: peers.libsvm_member(double, label, 10), 1)
        ours, fitted = timed(lambda: BoostedEnsemble("precomputed", 1, 10).fit(gram, label), 2)
        peak = gram.nbytes / timed(lambda: gram @ gram[0], 10)[0]
        solver = Solver(gram.copy(), label, overwrite=True)
        rate = 1 / timed(lambda: solver.solve(np.full(len(label), 100.0)), 1)[0]
    rate *= 4 * solver.entries_read
    job = "solver, 10,000 events, one core"
    SHARES.append((job, f"{rate / 1e9:.0f} GB/s", f"{peak / 1e9:.0f}", f"{rate / peak:.0%}"))
    # One event on the margin that falls the other way changes every later generation a little.
    difference = apart(fitted.members_[0].alphas[:2], alphas[:2])
    job = "one boosted member, 10,000 events × 10 generations, one core"
    yield Race(job, "scikit-learn `SVC`, precomputed", theirs, ours, 8, difference, 1e-2)


def prediction() -> Iterator[Race]:
    label = events()[1]
    for name, kernel, count in (
        ("Gaussian", GaussianKernel(), 10_000),
        ("qubit", QubitKernel(), 5000),
    ):
        rows = scaled(kernel, 30_000)
        ensemble = BoostedEnsemble(kernel).fit(rows[:count], label[:count])
        new, support = rows[10_000:], ensemble.members_[0].support
        ours = timed(lambda ensemble=ensemble, new=new: ensemble.decision_function(new))[0]  # type: ignore[misc]
        if isinstance(kernel, QubitKernel):
            new, support = kernel.states(new), kernel.states(support)
        out = np.zeros((len(new), len(support)), new.dtype)
        product = timed(lambda a=new, b=support, out=out: np.matmul(a, b.T, out=out))[0]  # type: ignore[misc]
        job = f"{name} prediction, 20,000 × {count:,}, 15 generations"
        SHARES.append(
            (job, duration(ours), f"{duration(product)}, its product", f"{product / ours:.0%}")
        )
    yield from ()


@cache
def trajectories() -> tuple[np.ndarray, np.ndarray]:
    """500 samples of the complex dataset of the built-in ring."""
    from quarkring.aperture.acceptance.launch import launch
    from quarkring.aperture.study.features import FEATURES
    from quarkring.aperture.study.labelling import track
    from quarkring.aperture.tracking.tracker import Tracker

    tracker = Tracker(load_ring(RESOURCES / "ring" / "builtin.json"))
    particles = track(tracker, launch(tracker, 800, 20, 1000), 1000)
    particles = particles[particles["turns_survived"] > 0].sample(500, random_state=0)
    features = particles[list(FEATURES["complex"])].to_numpy(np.float32)
    return Preprocessing.angles(features)(features), particles["stable"].to_numpy()


def classifier() -> Iterator[Race]:
    rows, stable = trajectories()
    slow, cobyla = timed(
        lambda: VQC(max_iter=3000, shots=None, random_state=0).fit(rows, stable), 2
    )
    model = cobyla.model_
    bound = model.encoder.compose(model.ansatz).assign_parameters(
        dict(zip(model.weights, cobyla.weights_, strict=True))
    )
    circuit = peers.to_qulacs(bound)
    theirs, expected = timed(lambda: peers.qulacs_run(circuit, rows, "probability"))
    batch, share = model.batch(rows, "fast"), np.full(len(rows), 1 / len(rows))
    ours, _ = timed(lambda: fitted_loss(batch.probabilities(cobyla.weights_), stable, share), 50)
    difference = apart(batch.probabilities(cobyla.weights_), expected)
    yield Race("VQC loss, 12 qubits, 500 samples", "Qulacs", theirs, ours, 40, difference)

    lbfgs = VQC(optimizer="lbfgs", max_iter=300, shots=None, random_state=0).fit(rows, stable)
    lbfgs.max_iter = int(np.flatnonzero(lbfgs.loss_curve_ <= cobyla.loss_)[0]) + 1
    ours, _ = timed(lambda: lbfgs.fit(rows, stable))
    job = f"VQC by `lbfgs` to COBYLA's loss of {cobyla.loss_:.3f}, in {lbfgs.max_iter} evaluations"
    yield Race(
        job, "our COBYLA, 3,000 evaluations", slow, ours, 10, max(0, lbfgs.loss_ - cobyla.loss_)
    )


def noisy_classifier() -> Iterator[Race]:
    rng = np.random.default_rng(0)
    rows = rng.uniform(-np.pi / 2, np.pi / 2, (1000, 4))
    vqc = VQC(max_iter=50, readout="raw", noise="lima", random_state=0).fit(rows, rows[:, 1] > 0)
    theirs, counted = timed(lambda: peers.aer_shots(vqc.model_.experiment, rows, vqc.weights_), 1)
    ours, _ = timed(lambda: vqc.predict_proba(rows))
    exact = vqc.model_.batch(rows, "fast").probabilities(vqc.weights_)
    pull = np.sqrt(np.mean((counted - exact) ** 2 / (exact * (1 - exact) / 1024)))
    job = f"noisy VQC, lima, 4 qubits, 1,000 samples (Aer's rms pull is {pull:.2f})"
    yield Race(job, "Aer, 1,024 shots", theirs, ours, 100, abs(pull - 1), 0.1)


JOBS: list[Callable[[], Iterator[Race]]] = [
    coherent_gram,
    squeezed_gram,
    qubit_gram,
    boosted_member,
    classifier,
    own_circuit,
    noisy_classifier,
    prediction,
]

if __name__ == "__main__":
    chosen = [job for job in JOBS if any(word in job.__name__ for word in sys.argv[1:] or [""])]
    for library in threadpool_info():
        print(library["prefix"], library.get("architecture", ""), library["num_threads"], "threads")
    headings = "job", "peer", "peer's time", "ours", "ratio", "target", "answers differ by"
    print_table(headings, (race.row() for job in chosen for race in job()))
    print_table(("job", "reached", "this machine's peak", "share"), SHARES)
