"""A user's changes laid over config.yaml, and checked before any job starts."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter

from quarkring.errors import UserError
from quarkring.schema import Count, nearest, validated
from quarkring.workflow.config.rings import BuiltinConfig
from quarkring.workflow.config.scans import MERGES
from quarkring.workflow.config.sections import Config
from quarkring.workflow.config.specs import merged, spec_class
from quarkring.yaml_limits import children, compose_bounded


def load_config(base: dict[str, Any], changes: Mapping[str, Any]) -> Config:
    given = merged(base, changes)
    if isinstance(own := changes.get("tagging"), Mapping) and given["tagging"]["features"]:
        given["tagging"] = merged(merged(base["tagging"], given["tagging"]["on_tables"]), own)
    given["tagging"] = _with_control(given["tagging"])
    for study in ("tagging", "aperture"):
        given[study] = _fit_models(given[study], changes.get(study))
    given["aperture"] = _without_auto(given["aperture"])
    _refuse_clashing_scans(base["studies"]["scans"], given["studies"])
    config: Config = validated(Config.model_validate, given)
    for study in ("tagging", "aperture"):
        _refuse_misspelt_models(study, base[study], given[study], getattr(config, study).run)
    return config


def _without_auto(aperture: Any) -> Any:
    """Seeds, lifetime and maps need RF and can take hours, so a user must ask for them."""
    if not isinstance(aperture, dict) or not isinstance(aperture["on_builtin"], dict):
        return aperture
    builtin = aperture["lattice"] in ("builtin", ["builtin"])
    return aperture | {
        key: aperture["on_builtin"][key] if builtin else None
        for key in BuiltinConfig.model_fields
        if str(aperture[key]).lower() == "auto"
    }


def _with_control(tagging: Any) -> Any:
    """Simulated events get a simulated control sample, unless it names files or is switched off."""
    if not isinstance(tagging, dict):
        return tagging
    simulated, control = tagging["events"] in ("simulate", ["simulate"]), tagging["control"]
    own = {} if str(control).lower() == "auto" else control
    if not isinstance(own, dict) or "events" in own:
        return tagging
    if simulated and not tagging["features"] and not tagging["shuffle_labels"]:
        return tagging | {"control": own | {"events": "simulate"}}
    return tagging | {"control": None if own.keys() <= {"n_events"} else own}


def _refuse_clashing_scans(defaults: dict[str, Any], studies: Any) -> None:
    for name, default in defaults.items():
        with suppress(
            TypeError, AttributeError
        ):  # a section that is no mapping has an error of its own
            if studies["scans"][name]["vary"].keys() - default["vary"].keys():
                key = next(iter(default["vary"]))
                raise UserError(f"studies.scans.{name}.vary: its key must be {key}. {MERGES}")


def _refuse_misspelt_models(study: str, base: Any, given: Any, run: list[str]) -> None:
    """A model that is never run, and looks like changes to a default one, is a typing error."""
    for name, spec in given["models"].items():
        complete = run != base["run"] and spec.keys() & {"type", "kernel"}
        hint = nearest(name, base["models"])
        if name not in (*run, *base["models"]) and not complete and hint.startswith("did"):
            raise UserError(f"{study}.models.{name}: is not in {study}.run; {hint}")


def check_yaml_text(path: Path) -> None:
    """YAML keeps only the last of two equal keys, and takes a web page's spaces for letters."""
    root = compose_bounded(path) if path.suffix != ".json" else None
    waiting = [root] if root else []
    for node in waiting:
        seen = set()
        if isinstance(node, yaml.ScalarNode) and not node.style and "\xa0" in node.value:
            line = node.start_mark.line + 1
            raise UserError(f"{path}, line {line} has a non-breaking space; retype its spaces.")
        waiting += children(node)
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if key.value in seen:
                line = key.start_mark.line + 1
                raise UserError(f"{key.value}: is repeated in {path}, line {line}; join the two.")
            seen.add(key.value)


def _fit_models(study: Any, changes: Any) -> Any:
    """The study, with the sizes of its models that the user has not set shrunk to `n_train`."""
    with suppress(TypeError, AttributeError, UserError):  # which the checks will report
        n_train = validated(TypeAdapter(Count).validate_python, study["n_train"])
        models, own = dict(study["models"].items()), (changes or {}).get("models") or {}
        for name, spec in models.items():
            with suppress(UserError):
                kind = spec_class(spec)
                models[name] = kind.sized(spec, n_train, own.get(name) or {}) if kind else spec
        return study | {"models": models}
    return study
