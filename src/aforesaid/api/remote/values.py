"""Our values as JSON, and back. An answer is always an object, so that it can grow."""

import json
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from datetime import date, datetime
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from aforesaid.api.remote.operations import Operation
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.memory import Hit, Hits


def to_json(value: object) -> str:
    """JSON in ASCII, in which dataclasses are objects and times are ISO 8601 text."""
    return json.dumps(value, default=_plain, separators=(",", ":"))


def _plain(value: object) -> object:
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    raise InvalidInputError(f"A {type(value).__name__} cannot be sent as JSON.")


def wrap(operation: Operation, arguments: Mapping[str, Any], result: Any) -> object:
    """The answer that carries a result."""
    if isinstance(result, Hits):
        return {"items": result, "degraded": result.degraded}
    if isinstance(result, int):
        return {"count": result}
    if not isinstance(result, list):
        return result
    if not (cursor := cursor_of(operation)):
        return {"items": result}
    following = None
    if result and len(result) == arguments.get("limit", operation.parameters["limit"].default):
        offset = arguments.get("offset", 0) + len(result)
        following = offset if cursor == "offset" else result[-1].number
    return {"items": result, f"next_{cursor}": following}


def cursor_of(operation: Operation) -> str | None:
    """The parameter that pages an operation, if it has pages."""
    if "limit" not in operation.parameters:
        return None
    return next((name for name in ("offset", "before") if name in operation.parameters), None)


def unwrap(operation: Operation, answer: Any) -> Any:
    """The reverse of `wrap`."""
    returns = operation.signature.return_annotation
    if returns is Hits:
        hits = Hits(map(reader(Hit), answer["items"]))
        hits.degraded = answer["degraded"]
        return hits
    if returns is int:
        return answer["count"]
    return reader(returns)(answer["items"] if get_origin(returns) is list else answer)


@cache
def reader(annotation: Any) -> Callable[[Any], Any]:
    """What turns parsed JSON into this type. Fields that a newer server adds are left out.

    Pydantic would refuse a newer server's words in a `Literal`, and offsets that have seconds.
    """
    origin, members = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        read = reader(next(member for member in members if member is not NoneType))
        return lambda value: None if value is None else read(value)
    if origin in (list, tuple):
        read = reader(members[0])
        return lambda items: origin(map(read, items))
    if annotation in (datetime, date):
        return datetime.fromisoformat if annotation is datetime else date.fromisoformat
    if isinstance(annotation, type) and is_dataclass(annotation):
        readers = {name: reader(hint) for name, hint in get_type_hints(annotation).items()}
        return lambda record: annotation(
            **{name: read(record[name]) for name, read in readers.items() if name in record}
        )
    return lambda value: value
