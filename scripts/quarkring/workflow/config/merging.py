"""Laying one config, or one spec, over another."""

from collections.abc import Mapping
from typing import Any


def merged(base: Any, changes: Any) -> Any:
    """Mappings merge and all else replaces. A spec of another `type` or `map` replaces too."""
    if changes in ("null", "None", "~"):  # --config gives every value as text
        changes = None
    if isinstance(changes, Mapping) and not isinstance(base, dict):
        base = {}
    if not isinstance(base, dict) or not isinstance(changes, Mapping | None):
        return changes
    changes = dict(changes or {})
    kind = ({"type": "ensemble"} if "kernel" in base else {}) | base
    for key in {"type", "map"} & kind.keys() & changes.keys():
        if str(changes[key]).lower() != kind[key]:
            return merged({}, changes)
    return base | {key: merged(base.get(key), value) for key, value in changes.items()}
