"""mem0's filters as ours. What we cannot honour is refused: to ignore it would widen a call."""

import ast
import json
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any

from aforesaid.values import checks, moments
from aforesaid.values.errors import InvalidInputError

ENTITIES = ("user_id", "agent_id", "app_id", "run_id")

_LABELS = {"user_id": "user", "agent_id": "agent", "run_id": "session"}
_SUPPORTED = "AND; user_id, agent_id, app_id, run_id and metadata, each by equality; created_at"


def translate(*filters: Mapping[str, Any] | None) -> dict[str, Any]:
    """The keyword arguments of a vault for filters that must all hold."""
    found: dict[str, Any] = {}
    metadata: dict[str, Any] = {}
    for name, value in _conditions(list(filter(None, filters))):
        if name in _LABELS:
            _set(found, _LABELS[name], checks.required_label(_equal_to(value, name), name))
        elif name == "app_id":
            _set(metadata, name, checks.required_label(_equal_to(value, name), name))
        elif name == "metadata" and isinstance(value, Mapping) and value:
            for key, wanted in value.items():
                _set(metadata, key, _equal_to(wanted, "metadata"))
        elif name == "created_at" and isinstance(value, Mapping) and value:
            for operator, moment in value.items():
                _set(found, *_bound(operator, moment))
        else:
            raise _unsupported(name)
    return found | ({"metadata": metadata} if metadata else {})


def from_text(text: str | None) -> Mapping[str, Any] | None:
    """Filters from a query string, where mem0's Python client puts them as a `repr`."""
    if text is None:
        return None
    for parse in (json.loads, ast.literal_eval):
        try:
            parsed = parse(text)
        except (MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
            continue
        if isinstance(parsed, dict):
            return checks.metadata(parsed)
    raise InvalidInputError("filters must be a JSON object.")


def moment_of(value: float | str, name: str) -> datetime:
    """A time given in Unix seconds or as ISO 8601 text."""
    if isinstance(value, str):
        return moments.aware(value, name)
    try:
        return moments.from_micros(round(value * moments.SECOND))
    except (OverflowError, ValueError):
        raise InvalidInputError(f"{name} must be a time in Unix seconds.") from None


def _conditions(clauses: object) -> Iterator[tuple[str, Any]]:
    if not isinstance(clauses, list) or not all(isinstance(c, Mapping) and c for c in clauses):
        raise InvalidInputError("AND takes a list of filters, none of them empty.")
    for clause in clauses:
        for name, value in clause.items():
            if name == "AND" or (name == "OR" and isinstance(value, list) and len(value) == 1):
                yield from _conditions(value)
            else:
                yield name, value


def _equal_to(value: Any, name: str) -> Any:
    match value:
        case {"eq": only} | {"in": [only]} if len(value) == 1:
            return only
        case "*":
            raise _unsupported(f"{name} with *")
        case dict():
            raise _unsupported(f"{name} with {', '.join(value)}")
    return value


def _bound(operator: str, moment: object) -> tuple[str, datetime]:
    if operator not in ("gte", "gt", "lt", "lte"):
        raise _unsupported(f"created_at with {operator}")
    at = moments.aware(moment, "created_at")
    if operator in ("gt", "lte"):  # These two lie after the moment, or after a date's whole day.
        at = max(at + timedelta.resolution, moments.aware(moment, "created_at", end_of_day=True))
    return "since" if operator.startswith("g") else "until", at


def _set(found: dict[str, Any], name: str, value: object) -> None:
    if found.setdefault(name, value) != value:
        raise InvalidInputError(f"The filters give two values for {name!r:.60}.")


def _unsupported(what: str) -> InvalidInputError:
    return InvalidInputError(f"The filter {what!r:.80} is not supported. These are: {_SUPPORTED}.")
