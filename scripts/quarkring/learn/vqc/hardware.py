"""What a variational classifier would cost on hardware."""

from quarkring.learn.archive import Arrays
from quarkring.learn.model import Settings


def hardware_cost(settings: Settings, state: Arrays) -> dict[str, int | None]:
    """The circuits to train it and to classify one event, and the shots of each."""
    # A gradient by parameter shift takes two more circuits for each weight.
    per_loss = 1 + 2 * len(state["weights"]) * (settings["optimizer"] == "lbfgs")
    training = settings["events"] * (len(state["loss_curve"]) * per_loss + 1)
    return {"training": training, "per_event": 1, "shots": settings["shots"]}
