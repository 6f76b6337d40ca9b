"""An operation's arguments, from Python or from JSON, brought to the types of its signature.

Both ends run this: the client so that a date means the caller's day and nothing is lost in JSON,
and the server so that the vault is given only what its annotations promise. Values are left to the
vault's own checks, so a mistake gets the same words wherever the vault is.
"""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from datetime import datetime
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints
from urllib.parse import parse_qsl, urlencode

from aforesaid.api.remote.operations import Operation
from aforesaid.api.remote.values import to_json
from aforesaid.values import checks, moments
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.filters import Filters
from aforesaid.values.memory import UNSET, Unset
from aforesaid.values.trace import step_of

_WHOLE_DAY = ("until", "expires_at")
_EXTRAS = {"filters": "filter", "changes": "rule"}

hints_of = cache(get_type_hints)


def options_of(annotation: Any) -> list[Any]:
    """The members of a union, without `Unset`, which is spelt by leaving an argument out."""
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else [annotation]
    return [member for member in members if member is not Unset]


def conform(operation: Operation, given: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments in their types. An unknown, missing or mistyped one is an error."""
    parameters = operation.parameters
    extra = list(operation.signature.parameters.values())[-1]
    noun = _EXTRAS.get(extra.name) if extra.kind is extra.VAR_KEYWORD else None
    for name in given:
        checks.choice(name, noun or "parameter", parameters)
    for parameter in parameters.values():
        if parameter.required and parameter.name not in given:
            raise InvalidInputError(f"{parameter.name} is missing.")
    if noun == "filter":
        checks.filters({name: given[name] for name in given if name in Filters.__annotations__})
    return {
        name: _conform(value, parameters[name].annotation, name)
        for name, value in given.items()
        if value is not UNSET
    }


def _conform(value: Any, annotation: Any, name: str) -> Any:
    options = options_of(annotation)
    if value is None and NoneType in options:
        return None
    lists = [option for option in options if _is_list(option)]
    if lists and isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
        return [_conform(item, get_args(lists[0])[0], name) for item in value]
    if lists == options:
        raise InvalidInputError(f"{name} must be a list, not {type(value).__name__}.")
    return _single(value, options[0], name)


def _single(value: Any, wanted: Any, name: str) -> Any:
    if wanted is datetime and name == "as_of":
        return moments.last_instant(value, name)
    if wanted is datetime:
        return moments.aware(value, name, end_of_day=name in _WHOLE_DAY)
    if wanted is bool:
        return checks.switch(value, name)
    if get_origin(wanted) is Literal:
        return checks.choice(value, name, get_args(wanted))
    if wanted in (str, int, float):
        accepted = int | float if wanted is float else wanted
        if isinstance(value, bool) or not isinstance(value, accepted):
            what = {str: "text", int: "a whole number", float: "a number"}[wanted]
            raise InvalidInputError(f"{name} must be {what}, not {type(value).__name__}.")
        return value
    if name == "metadata":
        return checks.metadata(value)
    return _step(value) if name in ("step", "steps") else _record(value, wanted, name)


def _record(value: Any, wanted: Any, name: str) -> Any:
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if not isinstance(value, Mapping):
        raise InvalidInputError(f"{name} must hold a mapping, not {type(value).__name__}.")
    if name == "messages":
        return _message(value)
    hints = hints_of(wanted)
    for key in value:
        checks.choice(key, _EXTRAS.get(name, f"field of {name}"), hints)
    try:
        return wanted(**{key: _conform(item, hints[key], key) for key, item in value.items()})
    except TypeError:
        raise InvalidInputError(f"{name} lacks a field. It takes: {', '.join(hints)}.") from None


def _message(given: Mapping[str, Any]) -> dict[str, Any]:
    """A provider's message may hold more, of any type, which capture would not look at."""
    read = ("role", "content", "name", "origin", "turn", "said_at", "metadata")
    message = {key: given[key] for key in read if key in given}
    message |= {key: True for key in ("reread", "may_be_copy") if given.get(key) is True}
    if "tool_calls" in given:
        message["tool_calls"] = bool(given["tool_calls"])
    if message.get("said_at"):
        message["said_at"] = moments.aware(message["said_at"], "said_at")
    if "metadata" in message:
        message["metadata"] = checks.metadata(message["metadata"])
    if given.get("branch") is not None:
        message["branch"] = given["branch"]
    if given.get("steps") is not None:
        message["steps"] = list(map(_step, checks.several(given["steps"], "steps")))
    return message


def _step(given: object) -> dict[str, str | int]:
    """Only what a vault would keep of a step crosses the wire. A malformed one stays malformed."""
    step = step_of(given)
    return step.to_json() if step else {}


def _is_list(annotation: Any) -> bool:
    origin = get_origin(annotation)
    return isinstance(origin, type) and issubclass(origin, Iterable) and origin is not Mapping


def to_query(arguments: Mapping[str, Any]) -> str:
    """Arguments as a query string: a list repeats its name, and None is left out."""
    pairs = [
        (name, item.isoformat() if isinstance(item, datetime) else item)
        for name, value in arguments.items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    ]
    spelt = [(name, item if isinstance(item, str) else to_json(item)) for name, item in pairs]
    return urlencode(spelt, errors="surrogatepass")


def from_query(operation: Operation, query: bytes) -> dict[str, Any]:
    """The reverse of `to_query`. What does not parse stays text, for `conform` to refuse."""
    try:
        pairs = parse_qsl(query.decode(), keep_blank_values=True, errors="surrogatepass")
    except ValueError:
        raise InvalidInputError("The query string is not UTF-8.") from None
    given: dict[str, list[Any]] = {}
    for name, value in pairs:
        parameter = operation.parameters.get(name)
        wanted = parameter and options_of(parameter.annotation)[0]
        if wanted in (int, bool, float) or name == "metadata":
            with suppress(ValueError, RecursionError):
                value = json.loads(value)
        given.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in given.items()}
