"""The keys of a multilayer perceptron."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from quarkring.learn.baselines.spec import BaselineSpec
from quarkring.schema import Count, Listed, NonNegative, Positive, key_fault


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
            raise key_fault("pca", "is of the raw features; set use_tracks: false beside it.")
        return self


SPEC = MLPSpec
