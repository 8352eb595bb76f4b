"""The sizes of the splits, where the defaults are more than a user's files hold."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from quarkring.errors import UserError
from quarkring.paths import find_events
from quarkring.workflow.config.sections import TaggingConfig
from quarkring.workflow.digests import file_status, remembered

LARGEST_COUNTED = 10**9  # bytes; files of more are taken to hold enough rows
FEWEST_ROWS = 10
READING = {
    "label",
    "weight",
    "features",
    "drop",
    "cut",
    "label_convention",
    "mask_value",
    "variables",
}


def shrunk_sizes(given: TaggingConfig, own: Collection[str]) -> dict[str, int]:
    """The sizes that are not the user's `own`, in their proportions, if they must shrink."""
    sizes = given.model_dump(include={"n_train", "n_validation", "n_test"})
    sizes = {key: size for key, size in sizes.items() if key != "n_test" or not given.test_events}
    free = {key: size for key, size in sizes.items() if key not in own}
    if given.simulated or not free or (rows := _usable_rows(given)) is None:
        return {}
    room, wanted = rows - sum(sizes.values()) + sum(free.values()), sum(free.values())
    shrunk = {key: size * room // wanted for key, size in free.items()}
    shrunk[next(iter(shrunk))] += room - sum(shrunk.values())
    return shrunk if room < wanted and min(shrunk.values()) >= FEWEST_ROWS else {}


def _usable_rows(given: TaggingConfig) -> int | None:
    """The count is remembered, so planning reads the files only when they change."""
    events = find_events("tagging.events", given.events)
    test_events = find_events("tagging.test_events", given.test_events)
    statuses = [file_status(source.path) for source in events + test_events]
    if sum(size for _, size, *_ in statuses) > LARGEST_COUNTED:
        return None
    reading: dict[str, Any] = given.model_dump(include=READING) | {
        "features": given.features or None
    }
    reading |= {"events": list(map(str, events)), "test_events": list(map(str, test_events))}

    def usable_rows(_: Path) -> int | None:
        from quarkring.tagging.events.ingest import count_rows  # which brings pyarrow with it

        try:
            return count_rows(**reading)
        except UserError:  # the `ingest` job will say so
            return None

    return remembered(Path(events[0].path), usable_rows, [reading, statuses])
