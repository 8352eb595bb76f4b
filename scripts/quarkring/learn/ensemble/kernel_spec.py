"""The keys under an ensemble's `kernel`, and what each kernel costs and can take."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from quarkring.errors import UserError
from quarkring.learn.spec import Noise, Planner, Shots, check_device, check_function_name
from quarkring.quantum import limits
from quarkring.schema import ConfigSection, Count, NonNegative, Positive, Word, one_of


class KernelSpec(ConfigSection):
    map: str
    scale: Annotated[Literal["auto"] | Positive, Word] = "auto"
    median: Annotated[Positive, Field(lt=1)] = limits.MEDIAN_K
    shots: Shots = None

    circuit_keys: ClassVar[tuple[str, ...]]

    @property
    def exact(self) -> bool:
        return self.shots is None and getattr(self, "noise", None) is None

    def arguments(self, planner: Planner) -> dict[str, Any]:
        """What `make_kernel` needs, apart from the seed of the shots."""
        given = self.model_dump(exclude={"scale", "median", "options"}, exclude_none=True)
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
    beta: Positive = limits.BETA
    gamma: NonNegative = limits.GAMMA

    circuit_keys = ("depth",)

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


def _qubit_cost(qubits: int, noise: str | None) -> tuple[float, float]:
    if noise:
        return 32 * 4 ** limits.DEVICE_QUBITS[noise], 5e-11 * 4 ** limits.DEVICE_QUBITS[noise]
    return 8 * 2**qubits, 5e-11 * 2**qubits


def parse_kernel(given: Any) -> ConfigSection:
    name = str(given.get("map")) if isinstance(given, dict) else ""
    if ".py" not in name and ":" not in name:
        return one_of("map", {"gaussian": GaussianSpec, "qubit": QubitSpec}, "gaussian", given)
    check_function_name("map", name)
    return CircuitSpec.model_validate(given)
