"""The keys of an RBF SVM."""

from typing import Annotated, Literal

from quarkring.errors import UserError
from quarkring.learn.spec import FitSpec, ModelSteps, Planner
from quarkring.schema import Positive, Word

MOST_EVENTS = 100_000  # LIBSVM's time grows faster than their square


class SVMSpec(FitSpec):
    type: str = "svm"
    C: Annotated[Literal["auto"] | Positive, Word] = "auto"
    gamma: Annotated[Literal["auto"] | Positive, Word] = "auto"

    def plan(self, planner: Planner) -> ModelSteps:
        if self.training_rows(planner.n_train) > MOST_EVENTS:
            raise UserError(
                f"A model of type svm takes at most {MOST_EVENTS:,} events; lower its events."
            )
        return super().plan(planner)


SPEC = SVMSpec
