"""The beam and the positions of a lifetime, for the config and for `optimise_aperture`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from quarkring.schema import ConfigSection, Count, Positive, Word, key_fault

MOST_POSITIONS = 20_000
# Above these, a value was given in mA, pm or mm.
LIMITS = {
    "bunch_current": (0.2, "amperes"),
    "emittance_y": (1e-5, "m·rad"),
    "bunch_length": (0.5, "metres"),
}


class LifetimeSpec(ConfigSection):
    bunch_current: Annotated[Positive, Field(le=LIMITS["bunch_current"][0])] = 1e-3
    emittance_y: Annotated[Positive, Field(le=LIMITS["emittance_y"][0])] = 10e-12
    # It is an rms length, and None is the natural one.
    bunch_length: Annotated[Positive, Field(le=LIMITS["bunch_length"][0])] | None = None
    z_over_n: Positive | None = None  # Ω
    positions: Annotated[Count, Field(ge=2, le=MOST_POSITIONS)] | None = None
    method: Annotated[Literal["search", "scan"], Word] = "search"

    @property
    def beam(self) -> dict[str, float | None]:
        """The arguments of `MomentumAperture.lifetime`."""
        return self.model_dump(exclude={"positions", "method"})

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if self.bunch_length and self.z_over_n:
            raise key_fault(
                "z_over_n", "it sets the bunch length, so give either this or bunch_length."
            )
        return self
