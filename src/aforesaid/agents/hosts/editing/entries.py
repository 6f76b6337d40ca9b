"""Put entries into nested settings, and take them out without a trace."""

from collections.abc import Sequence
from typing import Any, TypeVar

from aforesaid.agents.hosts.payload import Json, list_at, object_at
from aforesaid.values.errors import InvalidInputError

_Container = TypeVar("_Container", dict[str, Any], list[Any])


def child(parent: Json, key: str, kind: type[_Container]) -> _Container:
    """The object or list under a key, added if it is missing."""
    if parent.get(key) is None:
        parent[key] = kind()
    found = parent[key]
    if not isinstance(found, kind):
        raise InvalidInputError(f"`{key}` should be {'a list' if kind is list else 'an object'}")
    return found


def merge(settings: Json, keys: Sequence[str], values: Json) -> None:
    """Set values in the object at a path. Whatever else the user put there stays."""
    target = settings
    for key in keys:
        target = child(target, key, dict)
    for key, value in values.items():
        if isinstance(value, dict):
            merge(target, [key], value)
        elif target.get(key) != value:
            target[key] = value


def discard(settings: Json, keys: Sequence[str]) -> None:
    """Remove the entry at a path, and the objects that held nothing else."""
    if keys[-1] in (parent := object_at(settings, *keys[:-1])):
        del parent[keys[-1]]
        prune(settings, *keys[:-1])


def include(settings: Json, keys: Sequence[str], item: str) -> None:
    """Have an item in the list at a path."""
    merge(settings, keys[:-1], {})
    items = child(object_at(settings, *keys[:-1]), keys[-1], list)
    if item not in items:
        items.append(item)


def exclude(settings: Json, keys: Sequence[str], item: str) -> None:
    """Remove an item from the list at a path, and what held nothing else."""
    if item in (items := list_at(settings, *keys)):
        items.remove(item)
        prune(settings, *keys)


def prune(settings: Json, *keys: str) -> None:
    """Remove the entry at a path if it is empty, and so on upwards."""
    if keys and not object_at(settings, *keys[:-1]).get(keys[-1]):
        discard(settings, keys)
