"""How much memory this machine has."""

import os
from functools import cache
from pathlib import Path

from quarkring.errors import UserError


@cache
def machine_bytes() -> int:
    """Physical memory, or a container's allowance where that is less."""
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    allowance = Path("/sys/fs/cgroup/memory.max")
    if allowance.exists() and (text := allowance.read_text().strip()).isdigit():
        return min(physical, int(text))
    return physical


def check_fits(
    size: int, what: str, remedy: str = "use fewer rows, or an ensemble of more members"
) -> None:
    if size > machine_bytes():
        raise UserError(
            f"{what} would take {size / 1e9:,.0f} GB and this machine has "
            f"{machine_bytes() / 1e9:,.0f} GB; {remedy}."
        )
