"""The keys of a boosted decision tree."""

from typing import Annotated, Literal

from pydantic import Field

from quarkring.learn.baselines.spec import BaselineSpec
from quarkring.schema import Count, Fraction, NonNegative, Positive, Word


class BDTSpec(BaselineSpec):
    trees: Annotated[Count, Field(le=1_000_000)] = 2000
    learning_rate: Positive = 0.05
    leaves: Annotated[Count, Field(ge=2, le=100_000)] = 63
    min_leaf: Annotated[Literal["auto"] | Count, Word] = "auto"
    feature_fraction: Annotated[Literal["auto"] | Fraction, Word] = "auto"
    l2: Annotated[Literal["auto"] | NonNegative, Word] = "auto"
    bins: Annotated[Count, Field(ge=2, le=65_535)] = 255
    random_cuts: bool = False
    patience: Count = 50


SPEC = BDTSpec
