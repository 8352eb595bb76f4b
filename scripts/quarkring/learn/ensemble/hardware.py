"""What an ensemble would cost on hardware, where each overlap is one circuit."""

from quarkring.learn.archive import Arrays
from quarkring.learn.ensemble.members import StoredMembers
from quarkring.learn.model import Settings


def hardware_cost(settings: Settings, state: Arrays) -> dict[str, int | None]:
    """The circuits to train it and to classify one event, and the shots of each."""
    events = settings["events_per_member"]
    return {
        "training": settings["members"] * events * (events - 1) // 2,
        "per_event": sum(len(member.support) for member in StoredMembers(state)),
        "shots": settings["kernel"].get("shots"),
    }
