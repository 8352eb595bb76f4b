"""Reading a spec of any kind, and laying one config or spec over another."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from quarkring import registry
from quarkring.learn.spec import Spec
from quarkring.schema import one_of

SPECS: dict[str, type[Spec]] = {
    name: registry.load(name, "spec").SPEC for name in registry.PACKAGES
}
AnySpec = Annotated[
    SerializeAsAny[Spec],
    BeforeValidator(lambda given: one_of("type", SPECS, registry.DEFAULT_TYPE, given)),
]


def spec_class(given: Any) -> type[Spec] | None:
    """Of a spec that has not been checked yet. None if the checks will refuse its `type`."""
    name = given.get("type", registry.DEFAULT_TYPE) if isinstance(given, dict) else None
    return SPECS.get(str(name).strip().lower())


def merged(base: Any, changes: Any) -> Any:
    """Mappings merge and all else replaces. A spec of another `type` or `map` replaces too."""
    if changes in ("null", "None", "~"):  # --config gives every value as text
        changes = None
    if isinstance(changes, Mapping) and not isinstance(base, dict):
        base = {}
    if not isinstance(base, dict) or not isinstance(changes, Mapping | None):
        return changes
    changes = dict(changes or {})
    kind = ({"type": registry.DEFAULT_TYPE} if "kernel" in base else {}) | base
    for key in {"type", "map"} & kind.keys() & changes.keys():
        if str(changes[key]).lower() != kind[key]:
            return merged({}, changes)
    return base | {key: merged(base.get(key), value) for key, value in changes.items()}
