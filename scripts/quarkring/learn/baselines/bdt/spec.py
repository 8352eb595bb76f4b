"""The keys of a boosted decision tree."""

from typing import Annotated

from pydantic import Field

from quarkring.learn.baselines.spec import BaselineSpec
from quarkring.schema import Count, Fraction, NonNegative, Positive


class BDTSpec(BaselineSpec):
    trees: Count = 2000
    learning_rate: Positive = 0.05
    leaves: Annotated[Count, Field(ge=2)] = 63
    min_leaf: Count = 100
    feature_fraction: Fraction = 0.5
    l2: NonNegative = 10.0
    bins: Annotated[Count, Field(ge=2)] = 255
    random_cuts: bool = False
    patience: Count = 50


SPEC = BDTSpec
