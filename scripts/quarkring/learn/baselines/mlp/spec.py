"""The keys of a multilayer perceptron."""

from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field, model_validator

from quarkring.learn.baselines.spec import BaselineSpec
from quarkring.resources import JobResources
from quarkring.schema import Count, Listed, NonNegative, Positive, key_fault


class MLPSpec(BaselineSpec):
    pca: Count | None = None
    hidden: Annotated[
        list[Annotated[Count, Field(le=8192)]], Listed, Field(min_length=1, max_length=32)
    ] = [128, 128]  # noqa: RUF012
    learning_rate: Positive = 1e-3
    batch: Count = 256
    l2: NonNegative = 1e-4
    epochs: Annotated[Count, Field(le=1_000_000)] = 100
    patience: Count = 4
    starts: Annotated[Count, Field(le=1000)] = 1

    @model_validator(mode="after")
    def _one_input(self) -> Self:
        if self.pca and self.use_tracks:
            raise key_fault("pca", "it applies to the raw features, so also set use_tracks: false.")
        return self

    def fit_resources(self, events: int, features: int) -> JobResources:
        usual = super().fit_resources(events, features)
        # Each weight has Adam's two moments, its gradient, and copies in the epoch's mean.
        network = 40 * sum(a * b for a, b in pairwise([4 * features, *self.hidden]))
        return replace(usual, bytes_at=lambda count: usual.bytes_at(count) + network)


SPEC = MLPSpec
