"""The table of errors and the choice of instruments, for the config and for `with_errors`."""

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from quarkring.schema import (
    ConfigSection,
    Count,
    Listed,
    NonNegative,
    Positive,
    Real,
    Texts,
    Word,
    key_fault,
)

KINDS = ("bends", "quadrupoles", "sextupoles", "octupoles")  # by the order of the main field
Step = Literal["orbit", "tunes", "chromaticities", "optics"]
DEFAULT_OFFSET, DEFAULT_ROLL = 30e-6, 100e-6
DEFAULT_FIELD = dict(zip(KINDS, (5e-4, 5e-4, 1e-3, 1e-3), strict=True))
HIGHEST_MULTIPOLE = 30


def _both_planes(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value, value]


# The upper limits catch microns, millimetres and per cent that were not converted.
Length = Annotated[NonNegative, Field(le=0.01)]
Offset = Annotated[tuple[Length, Length], BeforeValidator(_both_planes)]  # x and y, in m
Small = Annotated[NonNegative, Field(le=0.05)]


class MagnetErrors(ConfigSection):
    """Rms errors. One that is None is that of the magnet's kind, or else the default."""

    offset: Offset | None = None
    roll: Small | None = None  # rad
    field: Small | None = None  # relative
    radius: Annotated[Positive, Field(le=0.5)] | None = None  # m, at which multipoles are given
    # Multipoles as fractions of the main field: b3 is a normal sextupole, a2 a skew quadrupole.
    systematic: dict[str, Annotated[Real, Field(ge=-1, le=1)]] | None = None
    random: dict[str, Small] | None = None

    @model_validator(mode="after")
    def _multipoles_are_known(self) -> Self:
        for table in ("systematic", "random"):
            for name in getattr(self, table) or ():
                if not re.fullmatch(r"[abAB][1-9]\d?", name) or int(name[1:]) > HIGHEST_MULTIPOLE:
                    raise key_fault(
                        f"{table}.{name}",
                        f"a multipole is named b1 to b{HIGHEST_MULTIPOLE}, or with a if it is "
                        "skew; b3 is a normal sextupole.",
                    )
                if not self.radius:
                    raise key_fault("radius", "multipoles need their reference radius, in metres.")
        return self


class GirderErrors(ConfigSection):
    offset: Offset = (50e-6, 50e-6)
    markers: tuple[str, str] | None = None  # patterns of the elements that start and end a girder


class MonitorErrors(ConfigSection):
    offset: Offset = (DEFAULT_OFFSET, DEFAULT_OFFSET)
    at: Texts = Field(default=[])


class ErrorSpec(ConfigSection):
    seeds: Annotated[Count, Field(le=1000)] = 20
    cut: Positive = 2.5  # in standard deviations
    scale: Annotated[NonNegative, Field(le=100)] = 1.0  # of every random error
    bends: MagnetErrors = MagnetErrors()
    quadrupoles: MagnetErrors = MagnetErrors()
    sextupoles: MagnetErrors = MagnetErrors()
    octupoles: MagnetErrors = MagnetErrors()
    # By pattern; a later one overrides an earlier one.
    families: dict[str, MagnetErrors] = Field(default={})
    girders: GirderErrors = GirderErrors()
    monitors: MonitorErrors = MonitorErrors()
    correctors: Texts = Field(default=[])
    skew_quadrupoles: Texts = Field(default=[])
    trim_quadrupoles: Texts = Field(default=[])
    correct: Annotated[list[Annotated[Step, Word]], Listed] = Field(default=list(get_args(Step)))

    def of_kind(self, kind: str) -> dict[str, Any]:
        defaults = {"offset": (DEFAULT_OFFSET,) * 2, "roll": DEFAULT_ROLL}
        own: MagnetErrors = getattr(self, kind)
        return defaults | {"field": DEFAULT_FIELD[kind]} | own.model_dump(exclude_none=True)
