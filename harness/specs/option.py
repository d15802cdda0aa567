"""An option is declared once, as a dataclass's field. It is then a flag of the command and a keyword of the API."""

import dataclasses
import os
import reprlib
import types
import typing
from collections.abc import Mapping
from typing import Any

from harness.support.errors import UserError, unknown


def option(
    default: Any,
    text: str,
    *,
    metavar: str | None = None,
    flag: str | None = None,
    low: float | None = None,
    high: float | None = None,
) -> Any:
    """A list is typed as `A,B`, and a dictionary as `KEY=VALUE`, once per key. `flag` replaces `--the-name`."""
    facts = {"text": text, "metavar": metavar, "flag": flag, "low": low, "high": high}
    if isinstance(default, list | dict):
        return dataclasses.field(default_factory=default.copy, metadata=facts)
    return dataclasses.field(default=default, metadata=facts)


def flag(field: dataclasses.Field[Any]) -> str:
    return field.metadata["flag"] or f"--{field.name.replace('_', '-')}"


def value_type(field: dataclasses.Field[Any]) -> Any:
    """The field's type, or the first of several, without `None`."""
    several = typing.get_origin(field.type) in (types.UnionType, typing.Union)
    return typing.get_args(field.type)[0] if several else field.type


def parse[Options](kind: type[Options], given: Mapping[str, Any]) -> Options:
    """From a command's text or a function's values. An option that is None was not given."""
    fields = {field.name: field for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
    for name in given.keys() - fields.keys():
        raise unknown("option", name, fields)
    return kind(**{name: _typed(fields[name], value) for name, value in given.items() if value is not None})


def part[Options](kind: type[Options], whole: Any) -> Options:
    """Those of the options that one of their base classes declares."""
    return kind(**{field.name: getattr(whole, field.name) for field in dataclasses.fields(kind)})  # type: ignore[arg-type]


def _typed(field: dataclasses.Field[Any], value: Any) -> Any:
    from pydantic import TypeAdapter, ValidationError

    shape, value = typing.get_origin(value_type(field)), _path_as_text(value)
    if shape is list and isinstance(value, str | int | float):
        value = [item.strip() for item in str(value).split(",") if item.strip()]
    if shape is dict and isinstance(value, str | list | tuple):
        value = dict(_pair(field, item) for item in ([value] if isinstance(value, str) else value))
    if field.type == dict[str, str] and isinstance(value, dict):
        value = {key: ",".join(map(str, item)) if isinstance(item, list) else item for key, item in value.items()}
    try:
        adapter: TypeAdapter[Any] = TypeAdapter(typing.cast(Any, field.type), config={"coerce_numbers_to_str": True})
        value = adapter.validate_python(value)
    except ValidationError as error:
        problem = error.errors()[0]
        raise UserError(f"{flag(field)}: {problem['msg']} (got {reprlib.repr(problem['input'])}).") from None
    low, high = field.metadata["low"], field.metadata["high"]
    if (low is not None and not value >= low) or (high is not None and not value <= high):
        limits = f"at least {low:,}" if high is None else f"from {low:,} to {high:,}"
        raise UserError(f"{flag(field)} must be {limits}, but is {value}.")
    return value


def _path_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _path_as_text(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_path_as_text(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _pair(field: dataclasses.Field[Any], item: str) -> tuple[str, str]:
    key, equals, value = str(item).partition("=")
    if not equals:
        raise UserError(f"{flag(field)} takes {field.metadata['metavar']}, but got {item!r}.")
    return key.strip(), value.strip()
