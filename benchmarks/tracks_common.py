"""What the track tagger's benchmarks share: simulated datasets, and models run as by `fit`."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from quarkring.learn.dataset import Dataset
from quarkring.registry import model_class
from quarkring.tagging.events.ingest import ingest
from quarkring.tagging.events.layouts import LABEL
from quarkring.tagging.simulation import simulate
from quarkring.workflow.plan.targets import Plan

ROOT = Path(__file__).parents[1]
CHUNK = 40_000


def simulated(folder: Path, seed: int, *, train: int, validation: int, test: int) -> Dataset:
    """Made in `folder`, or found there from an earlier run."""
    folder = folder / f"seed-{seed}-{train}-{validation}-{test}"
    if not (folder / "accounting.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        total, detector = train + validation + test, ROOT / "resources" / "detector.yaml"
        files = [folder / f"{chunk}.parquet" for chunk in range(-(-total // CHUNK))]
        for chunk, file in enumerate(files):
            counts, events = file.with_suffix(".json"), min(CHUNK, total - chunk * CHUNK)
            simulate(file, counts, detector=detector, seed=seed, chunk=chunk, events=events)
        unused: dict[str, Any] = dict.fromkeys(("test_events", "weight", "features", "cut"))
        unused |= {"drop": [], "compare": []}
        sizes: dict[str, Any] = {"n_train": train, "n_validation": validation, "n_test": test}
        ingest(folder, events=files, label=LABEL, seed=seed, **sizes, **unused)
    return Dataset(folder)


def defaults(model: str, events: int) -> dict[str, Any]:
    """The settings that config.yaml gives one of the tagging models."""
    spec = Plan(ROOT, {}).config.tagging.models[model]
    return spec.model_dump() | {"events": events, "seed": 1, "engine": "fast"}


@dataclass(frozen=True)
class Fitted:
    arrays: dict[str, np.ndarray]
    vote: Callable[[np.ndarray], np.ndarray]
    seconds: float


def fitted(settings: dict[str, Any], dataset: Dataset) -> Fitted:
    """Seconds are of CPU, and include reading and encoding the events."""
    kind, start = model_class(settings), time.process_time()
    arrays = kind.fit(settings, dataset)
    seconds = time.process_time() - start
    return Fitted(arrays, kind(settings, dataset.names, arrays).decision_function, seconds)
