"""How chaotic the start of a trajectory looks, and a classifier that learns what that means."""

from typing import Any

import numpy as np

from quarkring.aperture.acceptance.grid_state import GridState
from quarkring.errors import UserError, check_choice
from quarkring.learn.logistic import fit_logistic

CLASSIFIERS = ("gaussian", "qubit", "vqc", "logistic")
SHORTEST_LOOK, LONGEST_LOOK = 60, 2048  # turns; fewer resolve no tunes, more take long to analyse
LOOKS = 4
DELAYS = 16
FEWEST_LABELS = 2  # of each fate
REFIT_GROWTH = 1.25
RIDGE = 2.0  # holds back the odds while labels are few
LONGEST_ODDS = 8.0
TINY = 1e-30


def indicators(path: np.ndarray) -> np.ndarray:
    """Logarithms of four signs of chaos in (4, turns) of x, x′, y, y′. All grow with it.

    Regular motion is a few sharp spectral lines, with constant tunes and mean actions. So these
    are the noise floor under those lines, the drift of the tunes and that of the actions from the
    early turns to the late ones, and the smear of the actions.
    """
    path = path - path.mean(axis=1, keepdims=True)
    position = _unit(path[::2])
    slope = _unit(path[1::2] - position * (path[1::2] * position).mean(axis=1, keepdims=True))
    normal = position - 1j * slope  # a circle, for linear motion
    actions = np.abs(normal) ** 2
    advance = normal[:, 1:] * normal[:, :-1].conj()
    phase = np.angle(advance * advance.mean(axis=1, keepdims=True).conj())
    delays = min(path.shape[1] // 8, DELAYS)
    hankel = np.lib.stride_tricks.sliding_window_view(np.vstack([position, slope]), delays, axis=1)
    hankel = hankel.transpose(0, 2, 1).reshape(4 * delays, -1)
    spectrum = np.sqrt(np.abs(np.linalg.eigvalsh(hankel @ hankel.T))) + TINY
    floor = spectrum[:delays].mean() / spectrum[-1]
    return np.log10(np.array([floor, _drift(phase), _drift(actions), actions.std(1).sum()]) + 1e-9)


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.sqrt((rows**2).mean(axis=1, keepdims=True) + TINY**2)


def _drift(series: np.ndarray) -> float:
    # Under a smooth window the mean of regular motion converges far faster than as 1 / turns.
    length = int(0.6 * series.shape[1])
    window = np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 4
    return np.abs((series[:, :length] - series[:, -length:]) @ window).sum() / window.sum()


def check_classifier(classifier: Any) -> None:
    if isinstance(classifier, str):
        check_choice("classifier", classifier, CLASSIFIERS)
    elif isinstance(classifier, type) or not (
        hasattr(classifier, "fit")
        and (hasattr(classifier, "decision_function") or hasattr(classifier, "predict_proba"))
    ):
        raise UserError(
            f"classifier is {classifier!r}; give one of {', '.join(CLASSIFIERS)}, or an estimator "
            "such as VQC(), with fit and either decision_function or predict_proba."
        )


def _untrained(classifier: Any, seed: int) -> Any:
    # Imported here, so that a search pays only for the classifier that it trains.
    from sklearn.base import clone

    match classifier:
        case "gaussian":
            from quarkring.learn.ensemble.svc import KernelSVC
            from quarkring.quantum.gaussian.kernel import GaussianKernel

            return KernelSVC(GaussianKernel(beta=0.3))
        case "qubit":
            from quarkring.learn.ensemble.svc import KernelSVC
            from quarkring.quantum.qubit.kernel import QubitKernel

            return KernelSVC(QubitKernel(qubits=4, layers=1))
        case "vqc":
            from quarkring.learn.vqc.estimator import VQC

            return VQC(2, optimizer="lbfgs", max_iter=20, shots=None, random_state=seed)
        case "logistic":
            from sklearn.linear_model import LogisticRegression

            return LogisticRegression(solver="liblinear", random_state=seed)
    model = clone(classifier)
    unseeded = [
        name
        for name, value in model.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    return model.set_params(**dict.fromkeys(unseeded, seed))


class _SurvivalOdds:
    """A classifier trained on indicators and fates, with its scores turned into odds."""

    def __init__(self, model: Any, rows: np.ndarray, survived: np.ndarray) -> None:
        self.labels = len(rows)
        self._mean, self._spread = rows.mean(axis=0), rows.std(axis=0) + 1e-9
        self._model = model.fit(self._angles(rows), survived)
        scores = self._scores(rows)
        self._centre, self._scale = scores.mean(), scores.std() + TINY
        # Both fates weigh the same, so that the odds hold what the trajectory says and no more.
        weight = 0.5 / np.where(survived, survived.mean(), 1 - survived.mean())
        self._slope, self._offset, _ = fit_logistic(
            self._standardised(scores), survived, weight, (RIDGE, 1e-3), np.empty(len(rows))
        )

    def odds(self, rows: np.ndarray) -> np.ndarray:
        limit = np.log(LONGEST_ODDS)
        log_odds = self._slope * self._standardised(self._scores(rows)) + self._offset
        return np.exp(np.clip(log_odds, -limit, limit))

    def _angles(self, rows: np.ndarray) -> np.ndarray:
        return np.clip((rows - self._mean) / (2 * self._spread), -np.pi / 2, np.pi / 2)

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        if hasattr(self._model, "decision_function"):
            return self._model.decision_function(self._angles(rows))
        return self._model.predict_proba(self._angles(rows))[:, 1]

    def _standardised(self, scores: np.ndarray) -> np.ndarray:
        return (scores - self._centre) / self._scale


class SurvivalClassifier:
    """`odds`: by what factor each living particle's trajectory speaks for its survival to the end.

    Each of the `looks`, an age, has its own classifier. It learns from the particles of this survey
    that passed that age and whose fate is known, and until there are enough the odds are 1.
    """

    def __init__(
        self, shape: tuple[int, int], ages: np.ndarray, classifier: Any, seed: int
    ) -> None:
        self.classifier, self.seed = classifier, seed
        self.looks = [age for age in ages[:-1].tolist() if SHORTEST_LOOK <= age <= LONGEST_LOOK]
        self.looks = self.looks[-LOOKS:]
        self.odds = np.ones(shape, np.float32)
        self._classified_at = np.zeros(shape, int)
        self._classifiers: dict[int, _SurvivalOdds] = {}
        self._indicators: dict[tuple[int, int, int], np.ndarray] = {}

    def update(self, grid_state: GridState) -> None:
        for look in self.looks:
            waiting = (grid_state.age == look) & ~grid_state.lost
            known = (grid_state.age >= look) & (grid_state.lost | grid_state.survived)
            survived = grid_state.survived[known]
            if not waiting.any() or min(survived.sum(), (~survived).sum()) < FEWEST_LABELS:
                continue
            if (
                look in self._classifiers
                and len(survived) < REFIT_GROWTH * self._classifiers[look].labels
            ):
                waiting &= self._classified_at != look
            else:
                model = _untrained(self.classifier, self.seed)
                self._classifiers[look] = _SurvivalOdds(
                    model, self._rows(grid_state, known, look), survived
                )
            if waiting.any():
                self.odds[waiting] = self._classifiers[look].odds(
                    self._rows(grid_state, waiting, look)
                )
                self._classified_at[waiting] = look

    def _rows(self, grid_state: GridState, chosen: np.ndarray, look: int) -> np.ndarray:
        keys = [(ray, step, look) for ray, step in np.argwhere(chosen).tolist()]
        for key in keys:
            if key not in self._indicators:
                self._indicators[key] = indicators(grid_state.paths[key[:2]][:, :look])
        return np.array([self._indicators[key] for key in keys])
