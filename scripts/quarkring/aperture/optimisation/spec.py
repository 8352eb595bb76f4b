"""The knobs and the settings of an optimisation, for the config and for `optimise_aperture`."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from quarkring.schema import ConfigSection, Count, Listed, Real, Word, key_fault

TUNES = ("tune_x", "tune_y")
FIELDS = {1: "quadrupole", 2: "sextupole", 3: "octupole"}  # by the index in PolynomB
MOST_KNOBS, MOST_EVALUATIONS = 100, 100_000
Objective = Literal[
    "area", "x_aperture", "x_min", "x_max", "y_max", "off_momentum_area", "lifetime"
]
# Each one's name in a sentence, its unit there, and that unit per SI unit.
DESCRIPTIONS = {
    "area": ("area of the aperture", "mm²", 1e6),
    "x_aperture": ("aperture on the x axis, on the nearer side", "mm", 1e3),
    "x_min": ("aperture on the negative x axis", "mm", 1e3),
    "x_max": ("aperture on the positive x axis", "mm", 1e3),
    "y_max": ("aperture on the y axis", "mm", 1e3),
    "off_momentum_area": ("mean area off momentum", "mm²", 1e6),
    "lifetime": ("Touschek lifetime", "h", 1 / 3600),
}


def _two_numbers(given: Any) -> Any:
    given = given.tolist() if hasattr(given, "tolist") else given
    if not isinstance(given, list | tuple) or len(given) != 2:
        raise key_fault("", "give the lower and the upper bound, as in [0.5, 1.5].")
    return given


def _rising(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] == bounds[1]:
        raise key_fault("", "its two bounds are equal, so there is nothing to vary.")
    return min(bounds), max(bounds)


Bounds = Annotated[tuple[Real, Real], BeforeValidator(_two_numbers), AfterValidator(_rising)]


class KnobSpec(ConfigSection):
    """Bare bounds are those of a factor, or for `tune_x` and `tune_y` those of the tune."""

    factor: Bounds | None = None
    strength: Bounds | None = None  # the coefficient in PolynomB
    # None is each magnet's main field.
    field: Annotated[Literal["quadrupole", "sextupole", "octupole"] | None, Word] = None
    together: bool = False  # one knob for all the families that the pattern matches

    @property
    def bounds(self) -> tuple[float, float]:
        bounds = self.factor or self.strength
        assert bounds
        return bounds

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.factor is None) == (self.strength is None):
            raise key_fault("", "give the bounds of either its factor or its strength.")
        return self


def _named_bounds(given: Any) -> Any:
    if not isinstance(given, Mapping):
        example = 'as in {"S3*": [0.5, 1.5]}'
        raise key_fault("", f"give each family or pattern with its bounds, {example}.")
    knobs = {}
    for written, own in given.items():
        name = str(written).strip()
        name = name.lower() if name.lower() in TUNES else name
        if name in TUNES and isinstance(own, Mapping) and set(own) != {"factor"}:
            raise key_fault(name, "give the bounds of the tune alone, as in [0.15, 0.3].")
        knobs[name] = dict(own) if isinstance(own, Mapping) else {"factor": own}
    return dict(sorted(knobs.items()))  # so that their order has no effect on the search


def _pair(patterns: list[str] | None) -> list[str] | None:
    if patterns and len(patterns) != 2:
        raise key_fault("", "name two families or patterns, as in [SF, SD], or [] for no refit.")
    return patterns


def _offsets(offsets: list[float]) -> list[float]:
    if not all(offsets):
        raise key_fault("", "0 is on momentum; add the objective area for that.")
    return list(dict.fromkeys(offsets))


Knobs = Annotated[dict[str, KnobSpec], BeforeValidator(_named_bounds)]
Pair = Annotated[Annotated[list[str], Listed] | None, AfterValidator(_pair)]
Offset = Annotated[Real, Field(gt=-0.5, lt=0.5)]


class OptimiseSpec(ConfigSection):
    objective: Annotated[
        list[Annotated[Objective, Word]], Listed, Field(min_length=1, max_length=2)
    ] = Field(default=["area"])
    method: Annotated[Literal["auto", "cmaes", "tpe", "nsga2", "scan"], Word] = "auto"
    evaluations: Annotated[Count, Field(ge=2, le=MOST_EVALUATIONS)] = 300
    population: Annotated[Count, Field(ge=4, le=1000)] | None = None  # points tried at once
    chromatic: Pair = None
    tune_families: Pair = None
    dp: Annotated[
        list[Offset], Listed, Field(min_length=1, max_length=10), AfterValidator(_offsets)
    ] = Field(default=[-0.02, 0.02])
    search_seeds: Annotated[Count, Field(le=100)] = 3  # of errors, which judge every point

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.objective)) < len(self.objective):
            raise key_fault("objective", "give two different objectives, or one.")
        if self.method == "cmaes" and len(self.objective) == 2:
            raise key_fault("method", "cmaes takes one objective; choose auto, tpe or nsga2.")
        return self
