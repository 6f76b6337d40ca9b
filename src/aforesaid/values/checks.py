"""Limits, and the checks that every argument passes on its way in."""

import json
import os
import re
from collections.abc import Collection, Mapping
from typing import Any, TypeVar, get_args

from aforesaid.values import moments
from aforesaid.values.errors import InvalidInputError, TooLargeError
from aforesaid.values.filters import Filters, State
from aforesaid.values.memory import KINDS, ORIGINS, Role

MAX_TEXT_BYTES = 2 << 20  # About 500,000 tokens, more than most models take in.
MAX_LABEL_LENGTH = 1024  # Holds a long path or URL.
MAX_METADATA_BYTES = 64 << 10  # It is returned with every result, so it stays small.
MAX_METADATA_DEPTH = 32  # Above real use, and far below Python's recursion limit.
MAX_PAGE = 100_000  # A page is held in memory whole.

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_CHOICES = {"role": get_args(Role), "origin": ORIGINS, "state": get_args(State)}
_Choice = TypeVar("_Choice", bound=str)


def storable(text: str) -> str:
    """Replace what neither database holds, NUL and half a surrogate pair, with U+FFFD."""
    if not _UNSTORABLE.search(text):
        return text
    joined = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return joined.replace("\0", "\ufffd")


def text(value: object, name: str) -> str:
    """Text within the size limit, made storable."""
    if not isinstance(value, str):
        raise InvalidInputError(f"{name} must be text, not {type(value).__name__}.")
    if len(value) > MAX_TEXT_BYTES or len(value.encode("utf-8", "replace")) > MAX_TEXT_BYTES:
        raise TooLargeError(
            f"{name} is over the limit of {MAX_TEXT_BYTES >> 20} MiB. Split it; nothing was stored."
        )
    return storable(value)


def texts(value: object, name: str) -> list[str]:
    """A list of texts of any size, made storable."""
    items = several(value, name)
    if not all(isinstance(item, str) for item in items):
        raise InvalidInputError(f"{name} must be a list of texts.")
    return [storable(item) for item in items]


def label(value: object, name: str) -> str | None:
    """A user, project, session or other opaque id. It is compared exactly, and never empty."""
    return None if value is None else required_label(value, name)


def required_label(value: object, name: str) -> str:
    """A `label` that must be there."""
    if not isinstance(value, str) or not value.strip():
        raise InvalidInputError(f"{name} must be text that is not empty, not {value!r:.60}.")
    if len(value) > MAX_LABEL_LENGTH:
        raise TooLargeError(f"{name} is over the limit of {MAX_LABEL_LENGTH} characters.")
    if _UNSTORABLE.search(value):
        raise InvalidInputError(f"{name} holds a NUL or half a surrogate pair.")
    return value


def path(value: object, name: str) -> str:
    """A path or URL as text, with `~` expanded."""
    given = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(given, str) or not given.strip() or "\0" in given:
        raise InvalidInputError(f"{name} is empty or is no path: {value!r:.60}.")
    expanded = os.path.expanduser(given)
    if expanded.startswith("~"):
        raise InvalidInputError(f"{name} starts with the home folder of an unknown user.")
    return expanded


def choice(value: object, name: str, choices: Collection[_Choice]) -> _Choice:
    """One of a fixed set of words."""
    for known in choices:
        if value == known:
            return known
    raise InvalidInputError(f"Unknown {name} {value!r:.60}. Use one of: {', '.join(choices)}.")


def number(value: object, name: str, *, most: int = MAX_PAGE) -> int:
    """A whole number from 0 to `most`."""
    if isinstance(value, bool) or not isinstance(value, int) or not 0 <= value <= most:
        raise InvalidInputError(f"{name} must be a whole number from 0 to {most}, not {value!r}.")
    return value


def page(limit: object, offset: object) -> tuple[int, int]:
    """The limit and offset of a listing."""
    return number(limit, "limit"), number(offset, "offset", most=2**62)


def switch(value: object, name: str) -> bool:
    """True or False, and nothing that merely behaves like one."""
    if not isinstance(value, bool):
        raise InvalidInputError(f"{name} must be True or False, not {value!r:.60}.")
    return value


def several(value: object, name: str) -> list[Any]:
    """A list, tuple or set. Text is refused, as it would be taken letter by letter."""
    if not isinstance(value, list | tuple | set | frozenset):
        raise InvalidInputError(f"{name} must be a list, not {type(value).__name__}.")
    return list(value)


def metadata(value: object) -> dict[str, Any]:
    """A JSON object within the limits on size and nesting."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InvalidInputError(f"metadata must be a mapping, not {type(value).__name__}.")
    checked: dict[str, Any] = _json(value, MAX_METADATA_DEPTH)
    if len(json.dumps(checked, ensure_ascii=False).encode()) > MAX_METADATA_BYTES:
        raise TooLargeError(f"metadata is over the limit of {MAX_METADATA_BYTES >> 10} KiB.")
    return checked


def _json(value: object, depth: int) -> Any:
    if depth < 0:
        raise TooLargeError(f"metadata is nested more than {MAX_METADATA_DEPTH} deep.")
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {storable(key): _json(item, depth - 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_json(item, depth - 1) for item in value]
    if value is None or (isinstance(value, int | float) and abs(value) < 1e308):
        return value
    raise InvalidInputError(f"metadata must be JSON with text keys; it holds {value!r:.60}.")


def filters(given: Mapping[str, Any]) -> dict[str, Any]:
    """`Filters` in the form that a `Scope` takes, less those that are None."""
    if not isinstance(given, Mapping):
        raise InvalidInputError(f"filters must be a mapping, not {type(given).__name__}.")
    for name in given:
        choice(name, "filter", Filters.__annotations__)
    return {name: _filter(name, value) for name, value in given.items() if value is not None}


def _filter(name: str, value: Any) -> Any:
    if name in ("since", "until"):
        return moments.to_micros(moments.aware(value, name, end_of_day=name == "until"))
    if name in ("pinned", "shared", "reviewed", "has_outcome", "derived"):
        return switch(value, name)
    if name in _CHOICES:
        return choice(value, name, _CHOICES[name])
    if name in ("kind", "metadata") and not value:
        raise InvalidInputError(f"The filter {name} is empty. Give it a value or leave it out.")
    if name == "kind":
        kinds = value if isinstance(value, list | tuple | set | frozenset) else [value]
        return [choice(kind, name, KINDS) for kind in kinds]
    return metadata(value) if name == "metadata" else required_label(value, name)
