"""The keys under an ensemble's `kernel`, and what each kernel costs and can take."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from quarkring.errors import UserError
from quarkring.learn.spec import Noise, Planner, Shots, check_device, check_function_name
from quarkring.quantum import limits
from quarkring.schema import ConfigSection, Count, NonNegative, Positive, Real, Word, one_of

SET_KEYS = {"landmarks", "train_landmarks", "signed"}


class KernelSpec(ConfigSection):
    map: str
    scale: Annotated[Literal["auto", "trained"] | Positive, Word] = "auto"
    median: Annotated[Positive, Field(lt=1)] = limits.MEDIAN_K
    shots: Shots = None
    sets: bool = False
    # These are for sets.
    landmarks: Annotated[Count, Field(le=limits.MAX_LANDMARKS)] | None = limits.LANDMARKS
    train_landmarks: bool = True
    signed: bool = True

    circuit_keys: ClassVar[tuple[str, ...]]

    @property
    def exact(self) -> bool:
        """Whether its Gram matrix needs no repair."""
        return self.is_linear or (self.shots is None and getattr(self, "noise", None) is None)

    @property
    def is_linear(self) -> bool:
        return self.sets and self.landmarks is not None

    def arguments(self, planner: Planner) -> dict[str, Any]:
        """What `make_kernel` needs, apart from the seed of the shots."""
        apart = {"scale", "median", "options", "sets", *SET_KEYS}
        given = self.model_dump(exclude=apart, exclude_none=True)
        if self.sets:
            given["sets"] = self.model_dump(include=SET_KEYS) | {"random_state": planner.seed}
        return given | {"engine": planner.engine}

    def user_function(self, planner: Planner) -> tuple[dict[str, Any], list[str]] | None:
        return None

    def check_width(self, width: int | None, key: str) -> None:
        """Refuse a number of features that the circuit cannot encode."""

    def cost(self, width: int) -> tuple[float, float]:
        """Bytes for one event's state, and seconds for one exact overlap."""
        raise NotImplementedError


class GaussianSpec(KernelSpec):
    depth: Annotated[Count, Field(le=limits.MAX_DEPTH)] = limits.DEPTH
    beta: Positive | Annotated[list[Real], Field(min_length=1)] = limits.BETA
    gamma: NonNegative | Annotated[list[Real], Field(min_length=1)] = limits.GAMMA

    circuit_keys = ("depth",)

    def check_width(self, width: int | None, key: str) -> None:
        for name, value in (("beta", self.beta), ("gamma", self.gamma)):
            if width and isinstance(value, list) and len(value) != width:
                raise UserError(f"{key}.{name}: has {len(value)} values for {width} features.")

    def cost(self, width: int) -> tuple[float, float]:
        return (16 * width * min(width, 30), 1e-8 * width) if self.depth > 1 else (4 * width, 2e-9)


class QubitSpec(KernelSpec):
    qubits: Annotated[Count, Field(le=limits.MAX_QUBITS)] = limits.QUBITS
    layers: Annotated[Literal["auto"] | Annotated[Count, Field(le=limits.MAX_LAYERS)], Word] = (
        limits.LAYERS
    )
    noise: Noise = None

    circuit_keys = ("qubits", "layers")

    def arguments(self, planner: Planner) -> dict[str, Any]:
        return super().arguments(planner) | {"seed": planner.seed}

    def check_width(self, width: int | None, key: str) -> None:
        check_device(self.qubits, self.noise, key, "lower qubits")
        if width and self.layers != "auto" and self.qubits * self.layers < width:
            raise UserError(
                f"{key}.layers: {self.layers} layers on {self.qubits} qubits are too few for "
                f"{width} features; use {-(-width // self.qubits)}, or set pca."
            )

    def cost(self, width: int) -> tuple[float, float]:
        return _qubit_cost(self.qubits, self.noise)


class CircuitSpec(KernelSpec):
    options: dict[str, Any] = {}  # noqa: RUF012
    noise: Noise = None

    circuit_keys = ("options",)

    def arguments(self, planner: Planner) -> dict[str, Any]:
        return super().arguments(planner) | {"map": "circuit"}

    def user_function(self, planner: Planner) -> tuple[dict[str, Any], list[str]]:
        return planner.user_function("kernel.map", self.map, self.options)

    def cost(self, width: int) -> tuple[float, float]:
        # The circuit is not built yet; most have a qubit for each feature.
        return _qubit_cost(min(width, 14), self.noise)


class StatesSpec(KernelSpec):
    """A user's own Gaussian states."""

    state: str
    options: dict[str, Any] = {}  # noqa: RUF012
    hbar: Positive = 2.0

    circuit_keys = ()

    @model_validator(mode="after")
    def _names_a_function(self) -> Self:
        check_function_name("state", self.state)
        return self

    def arguments(self, planner: Planner) -> dict[str, Any]:
        given = super().arguments(planner) | {"source": self.user_function(planner)[0]}
        return {key: value for key, value in given.items() if key not in ("state", "hbar")}

    def user_function(self, planner: Planner) -> tuple[dict[str, Any], list[str]]:
        source, files = planner.user_function("kernel.state", self.state, self.options)
        return source | {"hbar": self.hbar}, files

    def cost(self, width: int) -> tuple[float, float]:
        modes = min(width, limits.MAX_STATE_MODES)  # most have a mode for each feature
        return 32 * modes**2, 1e-10 * modes**3


def _qubit_cost(qubits: int, noise: str | None) -> tuple[float, float]:
    if noise:
        return 32 * 4 ** limits.DEVICE_QUBITS[noise], 5e-11 * 4 ** limits.DEVICE_QUBITS[noise]
    return 8 * 2**qubits, 5e-11 * 2**qubits


def parse_kernel(given: Any) -> ConfigSection:
    name = str(given.get("map")) if isinstance(given, dict) else ""
    if ".py" not in name and ":" not in name:
        maps: dict[str, Any] = {"gaussian": GaussianSpec, "qubit": QubitSpec, "states": StatesSpec}
        return one_of("map", maps, "gaussian", given)
    check_function_name("map", name)
    return CircuitSpec.model_validate(given)
