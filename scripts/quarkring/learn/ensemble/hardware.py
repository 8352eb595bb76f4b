"""What an ensemble would cost on hardware, where each overlap is one circuit."""

from quarkring.learn.archive import Arrays
from quarkring.learn.ensemble.inputs import TRACKS_PER_EVENT
from quarkring.learn.ensemble.members import StoredMembers
from quarkring.learn.model import Settings


def hardware_cost(settings: Settings, state: Arrays) -> dict[str, int | None]:
    """The circuits to train it and to classify one event, and the shots of each."""
    events, tracks = settings["events_per_member"], float(state.get(TRACKS_PER_EVENT, 1))
    if "sets/landmarks" in state:
        per_event = tracks * len(state["sets/landmarks"])
        training = events * per_event
    else:
        per_event = tracks**2 * sum(len(member.support) for member in StoredMembers(state))
        training = tracks**2 * events * (events + 1) / 2
    return {
        "training": round(settings["members"] * training),
        "per_event": round(per_event),
        "shots": settings["kernel"].get("shots"),
    }
