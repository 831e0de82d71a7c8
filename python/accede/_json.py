"""Python values to JSON, and a stored result back to the type that its function returns."""

import dataclasses
import json
import types
import typing
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

AS_TEXT = (PurePath, UUID)
FLOAT_DIGITS = 15


def _number(value: Decimal) -> int | float | str:
    """One spelling for each value, so that equal calls are one effect: text if a float would round it."""
    if not value.is_finite():
        raise TypeError(f"{value} cannot be written as JSON")
    text = f"{value:f}".rstrip("0").rstrip(".") if "." in f"{value:f}" else f"{value:f}"
    if len(text.replace(".", "").lstrip("-0")) > FLOAT_DIGITS:
        return text
    return float(text) if "." in text else int(text)


def _plain(value: Any) -> Any:
    if isinstance(value, Decimal):
        return _number(value)
    if isinstance(value, AS_TEXT):
        return str(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Enum):
        return value.value
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True)
    raise TypeError(f"a {type(value).__name__} cannot be written as JSON")


dumps = json.JSONEncoder(default=_plain, allow_nan=False, ensure_ascii=False, separators=(",", ":")).encode


def snapshot(value: Any) -> Any:
    """The value as accede sees it, safe from later changes to the original."""
    return json.loads(dumps(value))


def revive(kind: Any, value: Any) -> Any:
    """The reverse of `dumps`, as far as the annotation `kind` tells. The rest stays as JSON has it."""
    origin, parts = typing.get_origin(kind) or kind, typing.get_args(kind)
    if value is None or not (parts or isinstance(kind, type)):
        return value
    if origin in (typing.Union, types.UnionType):
        choices = [part for part in parts if part is not types.NoneType]
        return revive(choices[0], value) if len(choices) == 1 else value
    if origin is tuple and parts and parts[-1] is not ...:
        return tuple(map(revive, parts, value))
    if isinstance(value, list):
        items = [revive(parts[0] if parts else None, item) for item in value]
        return tuple(items) if origin is tuple else items
    if isinstance(value, dict) and len(parts) == 2:
        read_key = int if parts[0] is int else str
        return {read_key(key): revive(parts[1], item) for key, item in value.items()}
    if not isinstance(origin, type):
        return value
    return _revive_class(origin, value)


def _revive_class(kind: Any, value: Any) -> Any:
    if issubclass(kind, Decimal):
        return kind(str(value))
    if issubclass(kind, (*AS_TEXT, Enum)):
        return kind(value)
    if issubclass(kind, date | time):
        return kind.fromisoformat(value)
    if hasattr(kind, "model_validate"):
        return kind.model_validate(value)
    if hasattr(kind, "__dataclass_fields__") or typing.is_typeddict(kind):
        fields = typing.get_type_hints(kind)
        return kind(**{name: revive(fields.get(name), item) for name, item in value.items()})
    return value
