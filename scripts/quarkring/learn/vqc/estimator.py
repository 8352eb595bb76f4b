"""The variational quantum classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit

from quarkring.errors import UserError
from quarkring.fast.threads import slices
from quarkring.learn.archive import Arrays
from quarkring.learn.classifier import BinaryClassifier
from quarkring.learn.vqc.optimisers import Minimiser
from quarkring.learn.vqc.readout import Loss, Readout, fitted_loss, raw_loss
from quarkring.learn.vqc.spec import VQCSpec
from quarkring.quantum.qubit.variational import VariationalCircuit, check_weights
from quarkring.quantum.sampler_jobs import keeping_finished_jobs
from quarkring.quantum.shots import draw_seed, row_seeds, sample

# Uniform random angles leave P(1) varying less between rows than its shot noise.
START_SPREAD = 0.05
ROWS_AT_A_TIME = 50_000
NOISY_ROWS_AT_A_TIME = 500  # each is 4ⁿ numbers

_default = VQCSpec.default


class VQC(BinaryClassifier):
    """A circuit of `layers` layers whose qubit 0 is measured to classify a row.

    encoding: "angle" gives each feature a qubit and takes it as the angle of an Rx, so scale the
        features to about ±π/2 first. "amplitude" takes the normalised row as the initial state.
    optimizer: "cobyla" trains on measured probabilities. "lbfgs" trains on exact ones with exact
        gradients, and fits the read-out to measured ones at the end.
    max_iter: the most evaluations of the loss.
    shots: measurements of each circuit, or None for exact probabilities. A fitted classifier
        always draws the same shots for the same row.
    readout: "fitted" passes P(1) through a logistic function that is refitted at each
        evaluation; "raw" takes P(1) as the probability of `classes_[1]`.
    noise: "lima", "belem", "lagos" or a Qiskit backend, whose noise the circuit then suffers in
        training and prediction.
    engine: "reference" takes every probability from Qiskit Aer.
    ansatz: a circuit of your own in place of the layers. Its parameters are trained, except any
        that are named as those of `feature_map` are, which take the features again.
    feature_map: a circuit of your own in place of the encoding, with a parameter for each feature.
    reupload: encode the features again before each of the `layers`. Your ansatz is then one layer.
    sampler: a Qiskit `SamplerV2` that runs the circuits instead.

    Fitted: `weights_`, `readout_`, `loss_` (the cross-entropy), `n_evaluations_`, `loss_curve_`.
    """

    def __init__(
        self,
        layers: int = _default("layers"),
        encoding: str = _default("encoding"),
        optimizer: str = _default("optimizer"),
        max_iter: int = _default("max_iter"),
        shots: int | None = _default("shots"),
        readout: str = _default("readout"),
        noise: Any = None,
        engine: str = "fast",
        random_state: Any = None,
        ansatz: QuantumCircuit | None = None,
        sampler: Any = None,
        feature_map: QuantumCircuit | None = None,
        reupload: bool = False,
    ) -> None:
        self.layers = layers
        self.encoding = encoding
        self.optimizer = optimizer
        self.max_iter = max_iter
        self.shots = shots
        self.readout = readout
        self.noise = noise
        self.engine = engine
        self.random_state = random_state
        self.ansatz = ansatz
        self.sampler = sampler
        self.feature_map = feature_map
        self.reupload = reupload

    @keeping_finished_jobs()
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        spec = self._spec()
        if self.sampler is not None and spec.optimizer == "lbfgs":
            raise UserError('lbfgs needs exact probabilities; with a sampler, use "cobyla".')
        rows, label, weight = self._training_set(X, y, sample_weight)
        if self.ansatz is not None:
            check_weights(self.ansatz, self.feature_map)
        self.model_ = self._model()
        # After a failed job the same seed asks for the same circuits, which need not run again.
        resumes = self.random_state is None and hasattr(self, "_unfinished_seed")
        self.seed_: int = self._unfinished_seed if resumes else draw_seed(self.random_state)
        self._unfinished_seed: int = self.seed_
        random = np.random.default_rng(self.seed_)
        batch = self.model_.batch(rows, self.engine, spec.shots)
        loss_of = fitted_loss if spec.readout == "fitted" else raw_loss
        positive, share = label > 0, weight / weight.sum()

        def measured(weights: np.ndarray) -> tuple[Loss, None]:
            found = batch.probabilities(weights)
            if spec.shots and self.sampler is None:
                found = random.binomial(spec.shots, found) / spec.shots
            return loss_of(found, positive, share), None

        def exact(weights: np.ndarray) -> tuple[Loss, np.ndarray]:
            probabilities, gradients = batch.gradients(weights)
            loss = loss_of(probabilities, positive, share, spec.shots)
            return loss, loss.derivatives @ gradients

        noisy = spec.shots is not None or self.sampler is not None
        minimiser = Minimiser(
            measured if spec.optimizer == "cobyla" else exact, spec.max_iter, noisy
        )
        minimiser.run(spec.optimizer, random.normal(0, START_SPREAD, len(self.model_.weights)))
        # Fresh shots, because the best of many noisy losses is a lucky one.
        loss, _ = measured(minimiser.weights)
        self.weights_ = minimiser.weights
        self.readout_, self.loss_ = loss.readout, loss.cross_entropy
        del self._unfinished_seed
        self.loss_curve_ = np.array(minimiser.history)
        self.n_iter_ = self.n_evaluations_ = len(minimiser.history)
        return self

    def state(self) -> dict[str, np.ndarray]:
        """What training found, as plain arrays."""
        slope, offset = self.readout_.slope, self.readout_.offset
        return {
            "weights": self.weights_,
            "readout": np.array([] if slope is None else [slope, offset]),
            "shot_seed": np.array(self.seed_),
            "loss_curve": self.loss_curve_,
        }

    def restore(self, state: Arrays, features: int) -> Self:
        """Become the fitted classifier, for labels of ±1, whose `state` this is."""
        self.classes_, self.n_features_in_ = np.array([-1, 1]), features
        self.model_ = self._model()
        self.weights_, self.readout_ = state["weights"], Readout(*state["readout"])
        self.seed_, self.loss_curve_ = int(state["shot_seed"]), state["loss_curve"]
        return self

    def _spec(self) -> VQCSpec:
        keys = "layers", "encoding", "optimizer", "max_iter", "shots", "readout", "reupload"
        return VQCSpec.of_estimator(self, *keys)

    def _model(self) -> VariationalCircuit:
        spec = self._spec()
        shape = self.n_features_in_, spec.layers, spec.encoding
        return VariationalCircuit(
            *shape, self.ansatz, self.noise, self.sampler, self.feature_map, spec.reupload
        )

    @keeping_finished_jobs()
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        rows = self._rows(X)
        parts = [
            self.model_.batch(rows[span], self.engine, self.shots).probabilities(self.weights_)
            for span in slices(len(rows), NOISY_ROWS_AT_A_TIME if self.noise else ROWS_AT_A_TIME)
        ]
        found = np.concatenate(parts)
        if self.shots and self.sampler is None:
            found = sample(found, self.shots, row_seeds(rows, self.seed_))
        positive = self.readout_(found)
        return np.column_stack([1 - positive, positive])

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """2·P(`classes_[1]`) − 1."""
        return 2 * self.predict_proba(X)[:, 1] - 1

    def circuit(self, x: ArrayLike) -> QuantumCircuit:
        """The trained circuit of one row, without measurement."""
        if np.shape(x) != (self.n_features_in_,):
            raise UserError(
                f"Expected one row of {self.n_features_in_} features, not {np.shape(x)}."
            )
        return self.model_.bound(np.asarray(x, float), self.weights_)
