"""LIBSVM's SVM with the kernel exp(−γ‖x − y‖²), on the features that an ensemble sees."""

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from quarkring.fast.threads import slices
from quarkring.learn.baselines.svm.tuning import tuned_rbf
from quarkring.learn.dataset import Dataset
from quarkring.learn.model import Model, Settings
from quarkring.learn.preprocessing import FIT_ROWS, Preprocessing


class SVMModel(Model):
    @classmethod
    def fit(cls, settings: Settings, dataset: Dataset) -> dict[str, np.ndarray]:
        preprocessing = Preprocessing.standard(
            dataset.rows("train", 0, FIT_ROWS).features, None, dataset.names
        )
        rows = dataset.rows("train", 0, settings["events"])
        seen = preprocessing(rows.features)
        given = (None if settings[key] == "auto" else settings[key] for key in ("gamma", "C"))
        gamma, C = tuned_rbf(seen, rows.label, rows.relative_weight, *given)
        print(f"γ is {gamma:.3g} and C is {C:g}.")
        svm = SVC(C=C, gamma=gamma).fit(seen, rows.label, rows.relative_weight)
        return preprocessing.state() | {
            "support": svm.support_vectors_,
            "coefficients": svm.dual_coef_[0],
            "intercept": svm.intercept_,
            "gamma": np.array(gamma),
        }

    def decision_function(self, features: np.ndarray) -> np.ndarray:
        state, rows = dict(self.state), Preprocessing.from_state(self.state)(features)
        margins = [
            rbf_kernel(rows[part], state["support"], float(state["gamma"])) @ state["coefficients"]
            for part in slices(len(rows), 1024)
        ]
        return np.tanh(np.concatenate(margins) + state["intercept"])


MODEL = SVMModel
