"""`VQC` as the workflow fits and stores it, with features scaled to angles."""

from functools import cached_property
from typing import Any

import numpy as np

from quarkring.learn.archive import Arrays
from quarkring.learn.dataset import Dataset
from quarkring.learn.model import Model, Settings, compare_engines
from quarkring.learn.preprocessing import FIT_ROWS, Preprocessing
from quarkring.learn.vqc.estimator import VQC
from quarkring.quantum.limits import qubits_for
from quarkring.quantum.noise.devices import snapshot_record
from quarkring.quantum.qubit import user_circuits

CHECKED_ROWS = 32


def _untrained(settings: Settings, state: Arrays) -> VQC:
    arguments = {name: settings[name] for name in VQC().get_params() if name in settings}
    for name, stored in (("ansatz", "circuit"), ("feature_map", "feature_map")):
        arguments[name] = user_circuits.restore(state[stored]) if stored in state else None
    return VQC(**arguments, random_state=settings["seed"])


class VQCModel(Model):
    @classmethod
    def fit(cls, settings: Settings, dataset: Dataset) -> dict[str, np.ndarray]:
        sample = dataset.rows("train", 0, FIT_ROWS).features
        preprocessing = Preprocessing.angles(sample, settings["pca"], dataset.names)
        rows, state = dataset.rows("train", 0, settings["events"]), preprocessing.state()
        qubits = qubits_for(preprocessing.width, settings["encoding"])
        if settings["feature_map"]:
            built = user_circuits.build(settings["feature_map_source"], preprocessing.width)
            state["feature_map"], qubits = built, user_circuits.restore(built).num_qubits
        if settings["ansatz"]:
            state["circuit"] = user_circuits.build(settings["source"], qubits)
        vqc = _untrained(settings, state).fit(preprocessing(rows.features), rows.label, rows.weight)
        return state | vqc.state()

    @cached_property
    def preprocessing(self) -> Preprocessing:
        return Preprocessing.from_state(self.state)

    @cached_property
    def estimator(self) -> VQC:
        return _untrained(self.settings, self.state).restore(self.state, self.preprocessing.width)

    def decision_function(self, features: np.ndarray) -> np.ndarray:
        return self.estimator.decision_function(self.preprocessing(features))

    def audit(self, features: np.ndarray) -> dict[str, Any]:
        vqc, rows = self.estimator, self.preprocessing(features[:CHECKED_ROWS])
        fast, reference = (
            vqc.model_.batch(rows, engine).probabilities(vqc.weights_)
            for engine in ("fast", "reference")
        )
        found = compare_engines(fast, reference, "probabilities", "Qiskit Aer")
        return found | snapshot_record(vqc.noise)


MODEL = VQCModel
