"""Specs, by which both studies describe a model. docs/reference/config.md lists the keys.

Each kind of model has a spec, which holds its keys and defaults, what data it can take, and the
jobs that train it. Planning imports every spec, so none may import anything heavy.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal, Protocol, Self

from pydantic import Field

from quarkring import registry
from quarkring.errors import UserError
from quarkring.quantum.limits import DEVICE_QUBITS, MAX_SHOTS
from quarkring.resources import JobResources, fixed_resources
from quarkring.schema import ConfigSection, Count, Positive, Whole, Word, key_fault, validated

Shots = Annotated[Count, Field(le=MAX_SHOTS)] | None
Noise = Annotated[Literal["lima", "belem", "lagos"] | None, Word]
_STUDY_KEYS = {"dataset", "repeat", "n_test", "n_validation"}


class Planner(Protocol):
    """What a spec is told of the run and its dataset, and how it adds jobs to the plan."""

    engine: str
    seed: int
    features: int  # at most
    n_train: int
    scored: dict[str, int | None]  # the rows of each split to vote on; None for all
    scored_total: int
    kept_kernels_gb: float

    def add(self, rule: str, label: str, settings: dict[str, Any], **details: Any) -> Any:
        """A step that reads the dataset. `details` are those of `Steps.add`."""

    def user_function(
        self, key: str, name: str, options: Mapping[str, Any]
    ) -> tuple[dict[str, Any], list[str]]:
        """The settings that call `my_maps.py:my_circuit`, and the files that it depends on."""


@dataclass(frozen=True)
class ModelSteps:
    """The steps whose outputs make up a trained model."""

    settings: dict[str, Any]  # as model.npz stores them
    modules: list[str]  # that the model imports by name
    state: list[Any]  # their arrays together hold the model
    votes: list[Any]
    audit: list[Any]  # one step for a quantum model, and none for another
    timed: list[Any]  # they record the time that training and voting took
    tagging_resources: JobResources = field(compare=False)  # for a million rows


class Spec(ConfigSection):
    type: str
    dataset: Annotated[Literal["simple", "complex", "launch"] | None, Word] = None
    repeat: Whole = 0
    n_test: Count | None = None
    n_validation: Count | None = None

    modules_by_name: ClassVar[Sequence[str]] = ()  # that its model may import, beside its own
    size_key: ClassVar[str]  # the key that sets its number of training rows

    @classmethod
    def default(cls, key: str) -> Any:
        return cls.model_fields[key].default

    @classmethod
    def of_estimator(cls, estimator: Any, *keys: str) -> Self:
        """Some parameters of an estimator, checked as the config's keys are."""
        return validated(cls.model_validate, {key: getattr(estimator, key) for key in keys})

    @classmethod
    def of_scan(cls, given: dict[str, Any], changed: Collection[str]) -> Self:
        """The spec at one point of a scan, which has set the `changed` keys."""
        return validated(cls.model_validate, given)

    @classmethod
    def sized(cls, given: dict[str, Any], n_train: int, own: Collection[str]) -> dict[str, Any]:
        """The unchecked keys of a spec, with default sizes shrunk to fit `n_train`.

        `own` are the keys that the user has set, which stay as they are.
        """
        return given

    @property
    def cumulative_keys(self) -> tuple[str, ...]:
        """Keys for which one model's votes also give the votes at every lower value."""
        return ()

    @property
    def needs_tracks(self) -> bool:
        return False

    @property
    def chooses_generations(self) -> bool:
        """Whether validation rows decide after which generation its vote stops."""
        return False

    @property
    def can_be_exported(self) -> bool:
        """Whether its model has a `traced_vote`."""
        return False

    @property
    def runs_user_code(self) -> bool:
        """Whether the trained model calls a user's function for every row."""
        return False

    @property
    def particle_dataset(self) -> str:
        """Which of the aperture study's datasets it sees."""
        return self.dataset or "complex"

    @property
    def family(self) -> tuple[str, ...]:
        """Specs of one family have the same keys."""
        return (self.type,)

    @property
    def model_settings(self) -> dict[str, Any]:
        return self.model_dump(exclude=_STUDY_KEYS)

    @property
    def members_and_generations(self) -> tuple[int, int]:
        """The shape of its votes."""
        return 1, 1

    @property
    def circuit_settings(self) -> dict[str, Any] | None:
        """The keys that decide its circuit, if it has `drawing` and `hardware` modules."""
        return None

    @property
    def sizes(self) -> dict[str, int]:
        """What a scan's page reports of its size, beside its number of training rows."""
        return {}

    def check_features(self, features: int | None, key: str) -> None:
        """Refuse data that it cannot take. `features` is None where only the files can tell."""
        pca = getattr(self, "pca", None)
        if pca and features and pca > features:
            raise UserError(f"{key}.pca: {pca} is more than the data's {features} features.")

    def training_rows(self, n_train: int) -> int:
        raise NotImplementedError

    def plan(self, planner: Planner) -> ModelSteps:
        raise NotImplementedError


class FitSpec(Spec):
    """A model that one job of the `fit` rule trains."""

    events: Count | None = None

    size_key = "events"
    is_quantum: ClassVar[bool] = False  # it then takes `engine`, and is audited

    @classmethod
    def sized(cls, given: dict[str, Any], n_train: int, own: Collection[str]) -> dict[str, Any]:
        if "events" in own or not given.get("events"):
            return given
        return given | {"events": min(given["events"], n_train)}

    def training_rows(self, n_train: int) -> int:
        return self.events or n_train

    def fit_resources(self, events: int, features: int) -> JobResources:
        return JobResources(
            1e-3 * events, lambda count: 3e8 + 24 * features * count, "events", events
        )

    @property
    def user_functions(self) -> dict[str, tuple[str, str, dict[str, Any]]]:
        """The arguments of `Planner.user_function`, by the setting that gets each result."""
        return {}

    def plan(self, planner: Planner) -> ModelSteps:
        events = self.training_rows(planner.n_train)
        settings = self.model_settings | {"events": events, "seed": planner.seed}
        settings |= {"engine": planner.engine} if self.is_quantum else {}
        files: list[str] = []
        for setting, function in self.user_functions.items():
            settings[setting], own = planner.user_function(*function)
            files = list(dict.fromkeys(files + own))
        label, modules = f"{self.type}-{events}", registry.model_modules(settings)
        fit = planner.add(
            "fit",
            label,
            settings | {"rows": planner.scored},
            files={"circuit": files},
            modules=modules,
            resources=self.fit_resources(events, planner.features),
        )
        audit = []
        if self.is_quantum:
            audit = [planner.add("audit", label, settings, after=[fit], modules=modules)]
        return ModelSteps(settings, modules, [fit], [fit], audit, [fit], fixed_resources(1000, 300))


class EarlyStoppedSpec(FitSpec):
    """A model that stops early. The rows by which it does so are part of its `events`."""

    validation_fraction: Annotated[Literal["auto"] | Annotated[Positive, Field(lt=1)], Word] = (
        "auto"
    )
    patience: Count


def check_function_name(key: str, name: str) -> None:
    if not re.fullmatch(r".+\.py:\w+", name):
        raise key_fault(
            key, f"{name!r} must name a file and a function, as in my_maps.py:my_circuit."
        )


def check_device(qubits: int, noise: str | None, key: str, remedy: str) -> None:
    if noise and qubits > DEVICE_QUBITS[noise]:
        raise UserError(
            f"{key}.noise: the circuit has {qubits} qubits and {noise} has "
            f"{DEVICE_QUBITS[noise]}; {remedy}."
        )
