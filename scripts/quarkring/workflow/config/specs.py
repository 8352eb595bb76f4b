"""Specs: the one language in which both studies describe a model. docs/config.md lists the keys."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, TypeAdapter, model_validator

from quarkring.quantum.limits import MAX_QUBITS, MAX_SHOTS, MEDIAN_K
from quarkring.schema import (
    ConfigSection,
    Count,
    Fraction,
    Listed,
    NonNegative,
    Positive,
    Whole,
    Word,
    fault,
    one_of,
    validated,
)

Shots = Annotated[Count, Field(le=MAX_SHOTS)] | None
Noise = Annotated[Literal["lima", "belem", "lagos"] | None, Word]
FUNCTION = r"(.+\.py):(\w+)"  # my_maps.py:my_circuit


class KernelSpec(ConfigSection):
    map: str
    scale: Annotated[Literal["auto"] | Positive, Word] = "auto"
    median: Annotated[Positive, Field(lt=1)] = MEDIAN_K
    shots: Shots = None

    @property
    def exact(self) -> bool:
        return self.shots is None and getattr(self, "noise", None) is None


class GaussianSpec(KernelSpec):
    depth: Count = 1
    beta: Positive = 0.1
    gamma: NonNegative = 0.1


class QubitSpec(KernelSpec):
    qubits: Annotated[Count, Field(le=MAX_QUBITS)] = 10
    layers: Annotated[Literal["auto"] | Count, Word] = 52
    noise: Noise = None


class CircuitSpec(KernelSpec):
    options: dict[str, Any] = {}  # noqa: RUF012
    noise: Noise = None


def _kernel(given: Any) -> Any:
    name = str(given.get("map")) if isinstance(given, dict) else ""
    if ".py" not in name and ":" not in name:
        return one_of("map", {"gaussian": GaussianSpec, "qubit": QubitSpec}, "gaussian", given)
    _check_function("map", name)
    return CircuitSpec.model_validate(given)


def _check_function(key: str, name: str) -> None:
    if not re.fullmatch(FUNCTION, name):
        raise fault(key, f"{name!r} must name a file and a function, as in my_maps.py:my_circuit.")


class Spec(ConfigSection):
    type: str
    dataset: Annotated[Literal["simple", "complex", "launch"] | None, Word] = None
    repeat: Whole = 0
    n_test: Count | None = None
    n_validation: Count | None = None

    @property
    def particles(self) -> str:
        """Which of the aperture study's datasets it sees."""
        return self.dataset or "complex"


class EnsembleSpec(Spec):
    kernel: Annotated[
        SerializeAsAny[KernelSpec],
        BeforeValidator(_kernel),
    ] = Field(default_factory=dict)  # type: ignore[assignment]
    pca: Count | None = None
    members: Annotated[Count, Field(le=10_000)] = 1
    events_per_member: Annotated[Count, Field(ge=2)] = 2000
    generations: Annotated[Count, Field(le=1000)] = 15
    C: Positive = 1.0
    vote: Annotated[Literal["sign", "margin"], Word] = "sign"

    nested = dict.fromkeys((*GaussianSpec.model_fields, *QubitSpec.model_fields), "kernel")


class FitSpec(Spec):
    events: Count | None = None


class VQCSpec(FitSpec):
    pca: Count | None = None
    layers: Count = 3
    encoding: Annotated[Literal["angle", "amplitude"], Word] = "angle"
    optimizer: Annotated[Literal["cobyla", "lbfgs"], Word] = "cobyla"
    max_iter: Count = 1000
    shots: Shots = 1024
    readout: Annotated[Literal["fitted", "raw"], Word] = "fitted"
    noise: Noise = None
    ansatz: str | None = None
    options: dict[str, Any] = {}  # noqa: RUF012

    @model_validator(mode="after")
    def _names_a_function(self) -> Self:
        if self.ansatz is not None:
            _check_function("ansatz", self.ansatz)
        return self


class TracksSpec(FitSpec):
    landmarks: Annotated[list[Count], Listed, Field(min_length=2)] = [64, 64, 48]  # noqa: RUF012
    modes: Count = 24
    members: Count = 3
    epochs: Count = 10
    batch: Count = 256
    learning_rate: Positive = 0.02
    dropout: Annotated[NonNegative, Field(lt=1)] = 0.15
    patience: Count = 3
    symmetry: bool = True
    context: bool = True
    squeezing: bool = True


class BaselineSpec(FitSpec):
    use_tracks: bool = False  # the track tagger's inputs and symmetry, where the data has tracks


class BDTSpec(BaselineSpec):
    trees: Count = 2000
    learning_rate: Positive = 0.05
    leaves: Annotated[Count, Field(ge=2)] = 63
    min_leaf: Count = 100
    feature_fraction: Fraction = 0.5
    l2: NonNegative = 10.0
    bins: Annotated[Count, Field(ge=2)] = 255
    random_cuts: bool = False
    patience: Count = 50


class MLPSpec(BaselineSpec):
    pca: Count | None = None
    hidden: Annotated[list[Count], Listed, Field(min_length=1)] = [128, 128]  # noqa: RUF012
    learning_rate: Positive = 1e-3
    batch: Count = 256
    l2: NonNegative = 1e-4
    epochs: Count = 100
    patience: Count = 4
    starts: Count = 1

    @model_validator(mode="after")
    def _one_input(self) -> Self:
        if self.pca and self.use_tracks:
            raise fault("pca", "is of the raw features; set use_tracks: false beside it.")
        return self


SPECS: dict[str, type[ConfigSection]] = {
    "ensemble": EnsembleSpec,
    "vqc": VQCSpec,
    "tracks": TracksSpec,
    "bdt": BDTSpec,
    "mlp": MLPSpec,
}
AnySpec = Annotated[
    SerializeAsAny[Spec], BeforeValidator(lambda given: one_of("type", SPECS, "ensemble", given))
]
_ANY_SPEC = TypeAdapter[Spec](AnySpec)


def parse_spec(given: dict[str, Any]) -> Spec:
    return validated(_ANY_SPEC.validate_python, given)
