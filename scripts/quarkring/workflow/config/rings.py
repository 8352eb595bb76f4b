"""The config of lattices, and of what is measured on each of them."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from quarkring.aperture.acceptance.lifetime_spec import LifetimeSpec
from quarkring.aperture.lattice.error_seeds.spec import ErrorSpec
from quarkring.schema import ConfigSection, Count, Positive, Real, Texts, Whole, key_fault

Turns = Annotated[Count, Field(ge=2, le=10_000_000)]
Metres = Annotated[Positive, Field(lt=1)]


class LoadConfig(ConfigSection):
    energy: Annotated[Real, Field(ge=1e6)] | None = None  # eV
    harmonic_number: Count | None = None
    periodicity: Count | None = None
    use: str | None = None
    ignore: Texts | None = None
    trust: bool | None = None
    time_limit: Positive | None = None  # seconds


class GroupConfig(ConfigSection):
    """A key that is None is that of `aperture`."""

    lattice: Texts = Field(default=[])
    seeds: Texts = Field(default=[])
    load: LoadConfig | None = None
    turns: Turns | None = None
    six_d: bool | None = None
    rf_voltage: Positive | None = None
    observe: Real | str | None = None
    physical_apertures: bool | None = None

    @model_validator(mode="after")
    def _has_files(self) -> Self:
        if not (self.lattice or self.seeds):
            raise key_fault("lattice", "a group needs its lattice file, or files of seeds.")
        return self


def _named_groups(given: Any) -> Any:
    if "lattice" in given:
        raise key_fault(
            "lattice", "a group needs a name, as in {design: {lattice: ring.mat, seeds: s*.mat}}."
        )
    return {
        str(name): own if isinstance(own, dict) else {"lattice": own} for name, own in given.items()
    }


Lattices = Annotated[
    Annotated[Texts, Field(min_length=1), Tag("files")]
    | Annotated[
        dict[str, GroupConfig], Field(min_length=1), BeforeValidator(_named_groups), Tag("groups")
    ],
    Discriminator(lambda given: "groups" if isinstance(given, dict) else "files"),
]


class FrequencyMapConfig(ConfigSection):
    turns: Annotated[Count, Field(ge=32, le=1_000_000)] = 1024
    points: Annotated[Count, Field(ge=4, le=1000)] = 100  # along each axis
    x: Metres | None = None
    y: Metres | None = None
    dp: Annotated[Positive, Field(lt=0.5)] = 0.04
    seeds: Whole = 1  # of each group, beside its ideal ring


class RequiredConfig(ConfigSection):
    x_min: Annotated[Real, Field(gt=-1, lt=0)] | None = None
    x_max: Metres | None = None
    y_max: Metres | None = None
    area: Annotated[Positive, Field(lt=1)] | None = None


def _switched(given: Any) -> Any:
    """True is the defaults, and false is off. `--config` gives both as text."""
    word = str(given).lower() if isinstance(given, bool | str) else None
    return (
        {} if word in ("true", "yes", "on") else None if word in ("false", "no", "off") else given
    )


def _counted(given: Any) -> Any:
    """A bare number is that of the seeds."""
    if isinstance(given, bool) or not str(given).isdigit():
        return _switched(given)
    return {"seeds": given} if int(given) else None


Errors = Annotated[ErrorSpec | None, BeforeValidator(_counted)]
Lifetime = Annotated[LifetimeSpec | None, BeforeValidator(_switched)]
FrequencyMap = Annotated[FrequencyMapConfig | None, BeforeValidator(_switched)]


class BuiltinConfig(ConfigSection):
    """What `auto` means on the built-in ring."""

    errors: Errors
    lifetime: Lifetime
    frequency_map: FrequencyMap
