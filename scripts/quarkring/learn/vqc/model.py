"""The variational classifier as the workflow fits and stores it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from quarkring.learn.archive import Arrays
from quarkring.learn.audit import compare_engines
from quarkring.learn.dataset import Dataset
from quarkring.learn.preprocessing import FIT_ROWS, Preprocessing
from quarkring.learn.vqc.estimator import VQC
from quarkring.learn.vqc.readout import Readout
from quarkring.quantum.limits import qubits_for
from quarkring.quantum.noise.devices import snapshot_record
from quarkring.quantum.qubit import user_circuits

AUDITED_ROWS = 32


def _classifier(settings: Mapping[str, Any], arrays: Arrays) -> VQC:
    arguments = {name: settings[name] for name in VQC().get_params() if name in settings}
    arguments["ansatz"] = user_circuits.restore(arrays["circuit"]) if "circuit" in arrays else None
    return VQC(**arguments, random_state=settings["seed"])


def fit(settings: Mapping[str, Any], dataset: Dataset) -> dict[str, np.ndarray]:
    projection = Preprocessing.angles(dataset.rows("train", 0, FIT_ROWS).features, settings["pca"])
    train = dataset.rows("train", 0, settings["events"])
    rows, own = projection(train.features), {}
    if settings["ansatz"]:
        qubits = qubits_for(rows.shape[1], settings["encoding"])
        own["circuit"] = user_circuits.build(settings["source"], qubits)
    vqc = _classifier(settings, own).fit(rows, train.label, train.weight)
    readout = [] if vqc.readout_.slope is None else [vqc.readout_.slope, vqc.readout_.offset]
    return (
        projection.state()
        | own
        | {
            "weights": vqc.weights_,
            "readout": np.array(readout),
            "shot_seed": np.array(vqc.seed_),
            "loss_curve": vqc.loss_curve_,
        }
    )


def restored(settings: Mapping[str, Any], arrays: Arrays) -> VQC:
    vqc = _classifier(settings, arrays)
    vqc.classes_, vqc.n_features_in_ = np.array([-1, 1]), Preprocessing.from_state(arrays).width
    vqc.model_ = vqc._model()
    vqc.weights_, vqc.readout_ = arrays["weights"], Readout(*arrays["readout"])
    vqc.seed_ = int(arrays["shot_seed"])
    return vqc


def voter(
    settings: Mapping[str, Any], names: Sequence[str], arrays: Arrays
) -> Callable[[np.ndarray], np.ndarray]:
    projection = Preprocessing.from_state(arrays)
    vqc = restored(settings, arrays)
    return lambda features: vqc.decision_function(projection(features))


def audit(
    settings: Mapping[str, Any], names: Sequence[str], arrays: Arrays, features: np.ndarray
) -> dict[str, Any]:
    projection = Preprocessing.from_state(arrays)
    vqc, rows = restored(settings, arrays), projection(features[:AUDITED_ROWS])
    fast, reference = (
        vqc.model_.batch(rows, engine).probabilities(vqc.weights_)
        for engine in ("fast", "reference")
    )
    return compare_engines(fast, reference, "probabilities", "Qiskit Aer") | snapshot_record(
        vqc.noise
    )
