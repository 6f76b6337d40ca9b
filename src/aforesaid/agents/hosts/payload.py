"""Reading the JSON that hosts send and store, whose shape nobody promises."""

import json
from collections.abc import Iterable
from typing import Any, TypeAlias

from aforesaid.values.errors import InvalidInputError

Json: TypeAlias = dict[str, Any]


def parse_payload(raw: bytes) -> Json:
    """Decode what a host sent to its hook."""
    try:
        payload = json.loads(raw.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"The host's event is not JSON: {error}") from error
    if not isinstance(payload, dict):
        raise InvalidInputError("The host's event is not a JSON object.")
    return payload


def text_at(value: object, *keys: str) -> str:
    """The string at a path within JSON, or "". Hosts change their formats without notice."""
    found = _at(value, keys)
    return found if isinstance(found, str) else ""


def object_at(value: object, *keys: str) -> Json:
    """The object at a path within JSON, or an empty one."""
    found = _at(value, keys)
    return found if isinstance(found, dict) else {}


def list_at(value: object, *keys: str) -> list[Any]:
    """The list at a path within JSON, or an empty one."""
    found = _at(value, keys)
    return found if isinstance(found, list) else []


def _at(value: object, keys: Iterable[str]) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
