"""The keys of `tagging.control`, and of the resolution in `calibrate_on_control`."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from quarkring.schema import (
    ConfigSection,
    Count,
    Fraction,
    Listed,
    Positive,
    Real,
    Texts,
    Word,
    key_fault,
)

TAU, DELTA_M = 1.517, 0.5069  # ps and ps⁻¹
# Columns that are used if the files have them. Any other name must be there.
USUAL_COLUMNS = {"delta_t": "DeltaT", "delta_t_err": "DeltaTErr", "weight": "sweight"}
SIGNAL_PREFIX = "sig_"  # which resources/basf2/steering.py puts before the signal B's variables
TRUTH = "true_flavour"  # of the tag side in our own simulation, and 0 for background


def _rising(edges: Any) -> Any:
    if isinstance(edges, list) and not (
        edges[:1] == [0] and edges[-1] == 1 and all(a < b for a, b in pairwise(edges))
    ):
        raise key_fault("", "edges must rise from 0 to 1, as in [0, 0.25, 0.5, 1].")
    return edges


Edges = Annotated[list[Real], Field(max_length=201)]
Bins = Annotated[Literal["published", "belle2", "equal"] | Edges, Word, AfterValidator(_rising)]


class Gaussian(ConfigSection):
    """One part of the resolution of Δt. Its width and bias are multiples of the event's error."""

    fraction: Fraction | None = None  # None is what the others leave
    width: Positive = 1.0
    bias: Real = 0.0
    per_event: bool = True  # if not, the width and the bias are in ps
    free: Annotated[list[Annotated[Literal["fraction", "width", "bias"], Word]], Listed] = Field(
        default=[]
    )


def _whole(parts: list[Gaussian]) -> list[Gaussian]:
    given = [part.fraction for part in parts if part.fraction is not None]
    rest = [part for part in parts if part.fraction is None]
    floated = any("fraction" in part.free for part in parts)
    if not rest and not floated and abs(sum(given) - 1) < 1e-6:
        return parts
    if len(rest) != 1 or sum(given) >= 1 or "fraction" in rest[0].free:
        raise key_fault(
            "",
            "give a fraction to every Gaussian but one, which takes the rest. They must add up to "
            "less than 1, and only they can be free.",
        )
    return parts


Resolution = Annotated[
    list[Gaussian], Listed, Field(min_length=1, max_length=4), AfterValidator(_whole)
]


class FitSpec(ConfigSection):
    resolution: Resolution | None = None
    # The limits catch seconds and nanoseconds.
    tau: Annotated[Real, Field(ge=0.1, le=10)] = TAU
    delta_m: Annotated[Positive, Field(le=100)] = DELTA_M

    @property
    def gaussians(self) -> list[Gaussian]:
        return self.resolution or [Gaussian()]


class ControlSpec(FitSpec):
    events: Annotated[Texts, Field(min_length=1)]
    signal_flavour: str = "signal_flavour"
    delta_t: str | None = USUAL_COLUMNS["delta_t"]
    delta_t_err: str | None = USUAL_COLUMNS["delta_t_err"]
    weight: str | None = USUAL_COLUMNS["weight"]
    cut: str | None = None
    bins: Bins = "belle2"
    source: Annotated[Literal["data", "simulation"], Word] = "data"  # for the figures' labels
    n_events: Annotated[Count, Field(ge=100, le=1_000_000)] = 30_000  # if it is simulated

    @property
    def simulated(self) -> bool:
        return self.events == ["simulate"]

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if "simulate" in self.events and not self.simulated:
            raise key_fault("events", "give files, or simulate, but not both.")
        return self


def _named_files(given: Any) -> Any:
    if given is None or str(given).lower() in ("false", "no", "off"):
        return None
    return given if isinstance(given, dict) else {"events": given}


Control = Annotated[ControlSpec | None, BeforeValidator(_named_files)]
