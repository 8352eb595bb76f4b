"""What a trained quantum model would cost on hardware, where each overlap is one circuit."""

from collections.abc import Mapping, Sequence
from typing import Any

from quarkring.learn.archive import read_archive
from quarkring.learn.ensemble.members import StoredMembers

USUAL_SHOTS = 1024


def hardware_cost(settings: Mapping[str, Any], archives: Sequence[str]) -> dict[str, Any] | None:
    """Circuits to train and to classify one event, and shots of each. None for other models."""
    if settings["type"] == "ensemble":
        events, shots = settings["events_per_member"], settings["kernel"].get("shots")
        training = settings["members"] * events * (events - 1) // 2
        members = (member for path in archives for member in StoredMembers(read_archive(path)))
        each = sum(len(member.support) for member in members)
    elif settings["type"] == "vqc":
        arrays, shots, each = read_archive(archives[0]), settings["shots"], 1
        # A gradient by parameter shift takes two more circuits for each weight.
        per_loss = 1 + 2 * len(arrays["weights"]) * (settings["optimizer"] == "lbfgs")
        training = settings["events"] * (len(arrays["loss_curve"]) * per_loss + 1)
    else:
        return None
    return {"training": training, "each": each, "shots": shots or USUAL_SHOTS, "assumed": not shots}
