"""The keys of a variational classifier, its cost, and what it can take."""

from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from quarkring.errors import UserError
from quarkring.learn.spec import FitSpec, Noise, Shots, check_device, check_function_name
from quarkring.quantum.limits import MAX_QUBITS, qubits_for
from quarkring.resources import JobResources
from quarkring.schema import Count, Word, key_fault


class VQCSpec(FitSpec):
    type: str = "vqc"
    pca: Count | None = None
    layers: Annotated[Count, Field(le=200)] = 3
    encoding: Annotated[Literal["angle", "amplitude"], Word] = "angle"
    optimizer: Annotated[Literal["cobyla", "lbfgs"], Word] = "cobyla"
    max_iter: Annotated[Count, Field(le=10_000_000)] = 1000
    shots: Shots = 1024
    readout: Annotated[Literal["fitted", "raw"], Word] = "fitted"
    noise: Noise = None
    ansatz: str | None = None
    options: dict[str, Any] = {}  # noqa: RUF012
    feature_map: str | None = None
    feature_map_options: dict[str, Any] = {}  # noqa: RUF012
    reupload: bool = False

    is_quantum = True

    @model_validator(mode="after")
    def _names_a_function(self) -> Self:
        for key in ("ansatz", "feature_map"):
            if (name := getattr(self, key)) is not None:
                check_function_name(key, name)
        if self.encoding == "amplitude" and (self.feature_map or self.reupload):
            raise key_fault("encoding", "amplitude takes no feature_map, and no reupload.")
        return self

    @property
    def circuit_settings(self) -> dict[str, Any]:
        keys = {"encoding", "layers", "ansatz", "options", "pca", "reupload"}
        keys |= {"feature_map", "feature_map_options"}
        return self.model_dump(include=keys) | {"dataset": self.particle_dataset}

    @property
    def sizes(self) -> dict[str, int]:
        return {"max_iter": self.max_iter}

    def check_features(self, features: int | None, key: str) -> None:
        super().check_features(features, key)
        if not (width := self.pca or features) or self.feature_map:
            return
        qubits = qubits_for(width, self.encoding)
        if qubits > MAX_QUBITS:
            raise UserError(
                f"{key}.pca: angle encoding of {width} features takes as many qubits; keep at most "
                f"{MAX_QUBITS} components, or use amplitude encoding."
            )
        check_device(qubits, self.noise, key, "use a smaller dataset, pca or amplitude encoding")

    def fit_resources(self, events: int, features: int) -> JobResources:
        usual = super().fit_resources(events, features)
        if self.encoding != "angle":
            return usual
        qubits = min(self.pca or features, MAX_QUBITS)
        gates = self.max_iter * self.layers * qubits
        return replace(usual, seconds=2e-10 * events * gates * 2**qubits)

    @property
    def user_functions(self) -> dict[str, tuple[str, str, dict[str, Any]]]:
        named = {
            "source": ("ansatz", self.ansatz or "", self.options),
            "feature_map_source": ("feature_map", self.feature_map or "", self.feature_map_options),
        }
        return {setting: function for setting, function in named.items() if function[1]}


SPEC = VQCSpec
