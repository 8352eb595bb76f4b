"""What the workflow and a saved model ask of every kind of model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from quarkring.errors import AuditError, UserError
from quarkring.learn.archive import Arrays
from quarkring.learn.dataset import Dataset
from quarkring.registry import EXPORTED

Settings = Mapping[str, Any]

TOLERANCE = 1e-5  # of an audit
AUDITED_ROWS = 256  # computed together by the fast engine, as in real use


class Model(ABC):
    """A trained model, restored from its `state`: the named arrays that model.npz holds."""

    def __init__(self, settings: Settings, feature_names: Sequence[str], state: Arrays) -> None:
        self.settings, self.feature_names, self.state = settings, feature_names, state

    @classmethod
    def fit(cls, settings: Settings, dataset: Dataset) -> dict[str, np.ndarray]:
        """Train on a dataset, and return the state. This is what the `fit` rule calls."""
        raise NotImplementedError

    @classmethod
    def user_function(cls, settings: Settings) -> str | None:
        """The function of a user's file that it calls for every row, if there is one."""
        return None

    @property
    def is_odd(self) -> bool:
        """Whether its vote changes sign under charge conjugation, by construction."""
        return False

    @abstractmethod
    def decision_function(self, features: np.ndarray) -> np.ndarray:
        """The vote on each row of a dataset's features, in [−1, 1]."""

    def traced_vote(self, xp: Any, features: Any) -> Any:
        """The vote as [row, 1] of an ONNX graph, with `xp` from `learn.export.tracing`."""
        raise not_exported(f"a model of type {self.settings['type']}")

    def audit(self, features: np.ndarray) -> dict[str, Any]:
        """For a quantum model, `compare_engines` on some of its numbers for these rows."""
        raise NotImplementedError


def not_exported(what: str) -> UserError:
    return UserError(
        f"This is {what}, which cannot be exported to ONNX. Export works for {EXPORTED}."
    )


def compare_engines(
    fast: np.ndarray, reference: np.ndarray, what: str, library: str
) -> dict[str, Any]:
    difference = float(np.abs(fast - reference).max())
    if not difference <= TOLERANCE:
        raise AuditError(
            f"The fast engine's {what} differ from {library}'s by {difference:.2g}, beyond the "
            f"tolerance of {TOLERANCE:g}. Please report this; `engine: reference` avoids it."
        )
    return {
        "what": what,
        "library": library,
        "count": fast.size,
        "difference": difference,
        "tolerance": TOLERANCE,
    }
