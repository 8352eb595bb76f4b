"""Types of value, and sections that know their keys, for the config and the detector file."""

import difflib
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from quarkring.errors import UserError


def _number(value: Any) -> Any:
    """YAML reads 1e5 as text, and yes as true."""
    if isinstance(value, bool):
        return str(value)
    try:
        return float(value) if isinstance(value, str) and not value.isdigit() else value
    except ValueError:
        return value


def _listed(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value  # an estimator's NumPy array
    return [] if value is None else value if isinstance(value, list | tuple) else [value]


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Listed, Word = BeforeValidator(_listed), BeforeValidator(_lower)
Real = Annotated[float, BeforeValidator(_number)]
Positive = Annotated[Real, Field(gt=0)]
NonNegative = Annotated[Real, Field(ge=0)]
Fraction = Annotated[Real, Field(gt=0, le=1)]
Probability = Annotated[Real, Field(ge=0, le=1)]
Whole = Annotated[int, BeforeValidator(_number), Field(ge=0)]
Count = Annotated[int, BeforeValidator(_number), Field(ge=1)]
Texts = Annotated[list[str], Listed]


def key_fault(key: str, message: str) -> PydanticCustomError:
    """An error at `key`, which is relative to the section that raises it."""
    return PydanticCustomError("key_fault", "{message}", {"key": key, "message": message})


def nearest(word: Any, choices: Iterable[str]) -> str:
    by_lower = {choice.lower(): choice for choice in choices}
    if close := difflib.get_close_matches(str(word).lower(), by_lower, 1):
        return f"did you mean {by_lower[close[0]]}?"
    return f"choose from {', '.join(by_lower.values())}."


class ConfigSection(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, validate_default=True)
    nested: ClassVar[dict[str, str]] = {}  # keys that belong one level down, and under what

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                if key in cls.nested:
                    raise key_fault(key, f"unknown key; did you mean {cls.nested[key]}.{key}?")
                raise key_fault(str(key), f"unknown key; {nearest(key, cls.model_fields)}")
        return given


def one_of(
    key: str, sections: Mapping[str, type[ConfigSection]], default: str, given: Any
) -> ConfigSection:
    """A mapping, checked as the section that its `key` names."""
    if not isinstance(given, dict):
        raise key_fault("", f"expected keys and values, such as {{{key}: {default}}}.")
    name = _lower(given.get(key, default))
    if not isinstance(name, str) or name not in sections:
        raise key_fault(key, f"{name!r} is unknown; {nearest(name, sections)}")
    return sections[name].model_validate(given | {key: name})


def validated(validate: Callable[[Any], Any], given: Any) -> Any:
    try:
        return validate(given)
    except ValidationError as error:
        raise UserError(_one_line(error, given)) from None


def _one_line(error: ValidationError, given: Any) -> str:
    """The first fault. Pydantic reports each alternative of a union apart, so join those."""
    faults = [(_key(each["loc"], given), each) for each in error.errors()]
    key, first = max(faults, key=lambda pair: pair[0].startswith(f"{faults[0][0]}["))
    if first["type"] == "key_fault":
        return f"{_dotted(key, first['ctx']['key'])}: {first['msg']}"
    wanted = [
        "keys and values" if each["type"].endswith(("model_type", "dict_type")) else each["msg"]
        for at, each in faults
        if at == key
    ]
    wanted = [re.sub(r"^Input should be |, unable to parse.*", "", text) for text in wanted]
    if first["type"] == "missing":
        return f"{_dotted(key, first['loc'][-1])}: is missing."
    if first["type"] == "too_long":
        return f"{key}: give at most {first['ctx']['max_length']:,}."
    if first["type"] == "too_short":
        least = first["ctx"]["min_length"]
        return f"{key}: give at least {'one' if least == 1 else least}."
    return f"{_dotted(key)}: {first['input']!r} is not allowed; it should be {' or '.join(wanted)}."


def _dotted(*keys: Any) -> str:
    return ".".join(str(key) for key in keys if key != "") or "the top level"


def _key(location: tuple[Any, ...], given: Any) -> str:
    key = ""
    for part in location:
        if isinstance(given, dict) and part in given:
            key, given = f"{key}.{part}", given[part]
        elif isinstance(given, list) and isinstance(part, int):
            key, given = f"{key}[{part}]", given[part]
    return key.lstrip(".")
