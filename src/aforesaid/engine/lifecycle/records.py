"""Reading the lines of an export, with every value checked as if a caller had given it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any, get_args

from aforesaid.engine.cleaning.text import clean, clean_metadata
from aforesaid.engine.trace import keeping
from aforesaid.store.memories import Stored
from aforesaid.store.threads import Tombstone
from aforesaid.values import checks, moments
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.identity import ID_LENGTH, is_id, mark_of, thread_of
from aforesaid.values.memory import KINDS, ORIGINS, SHARED, Change, Memory, Role, Version
from aforesaid.values.trace import Trace

_LABELS = ("user", "project", "session", "source", "agent", "author", "speaker", "turn", "key")
_MOST = 2**31 - 1


@dataclass(frozen=True, slots=True)
class Exported:
    """A memory with its earlier versions, and its turn's trace if it is the first message."""

    row: Stored
    versions: list[Version]
    trace: Trace


@contextmanager
def naming(what: str) -> Iterator[None]:
    """Say where it was that a record could not be read."""
    try:
        yield
    except KeyError as error:
        raise InvalidInputError(f"{what} lacks {error}.") from error
    except (AttributeError, RecursionError, TypeError, ValueError) as error:
        raise InvalidInputError(f"{what} is not valid: {error}") from error


def holder(record: Mapping[str, Any]) -> str | None:
    """The user whose line it is, or `SHARED`."""
    is_shared = checks.switch(record.get("shared", False), "shared")
    return SHARED if is_shared else checks.label(record.get("user"), "user")


def memory(record: Mapping[str, Any], *, mask: bool) -> Exported:
    """A line of type "memory"."""
    kind = checks.choice(record["kind"], "kind", KINDS)
    history = [_version(version, mask) for version in record["versions"]]
    version = checks.number(record["version"], "version", most=_MOST)
    in_order = all(each.number == number for number, each in enumerate(history, 1))
    if not in_order or version < 1 or len(history) != (version if version > 1 else 0):
        raise InvalidInputError(f"its versions do not run from 1 to {version}")
    if (kind == "document") != (record["key"] is not None):
        raise InvalidInputError("a document, and nothing else, has a key")
    labels: dict[str, Any] = {name: checks.label(record[name], name) for name in _LABELS}
    if is_shared := holder(record) == SHARED:
        labels |= {"user": None, "session": None}
        checks.choice(kind, "kind", [one for one in KINDS if one != "message"])
    found = Memory(
        shared=is_shared,
        id=valid_id(record["id"]),
        kind=kind,
        origin=checks.choice(record["origin"], "origin", ORIGINS),
        role=checks.choice(record["role"], "role", get_args(Role)) if kind == "message" else None,
        version=version,
        said_at=moments.aware(record["said_at"], "said_at"),
        stored_at=moments.aware(record["stored_at"], "stored_at"),
        updated_at=moments.aware(record["updated_at"], "updated_at"),
        expires_at=_moment(record, "expires_at"),
        retired_at=_moment(record, "retired_at"),
        pinned=checks.switch(record["pinned"], "pinned"),
        reviewed=checks.switch(record["reviewed"], "reviewed"),
        cites=tuple(map(valid_id, record["cites"])),
        metadata=clean_metadata(checks.metadata(record["metadata"]), mask=mask),
        **labels,
        **_words(record, mask),
    )
    row = Stored(
        memory=found,
        thread=thread_of(holder(record), found.session),
        mark=mark_of(found.role, history[0].text if history else found.text),
        place=checks.number(record["place"], "place", most=_MOST) if kind == "message" else None,
        ordinal=checks.number(record["ordinal"], "ordinal", most=_MOST),
        changed_at={
            checks.required_label(name, "changed_at"): checks.number(at, name, most=2**62)
            for name, at in record.get("changed_at", {}).items()
        },
    )
    trace, malformed = keeping.read(record.get("branch"), record.get("steps"), mask=mask)
    if malformed or (trace and kind != "message"):
        raise InvalidInputError("its steps are not those of a turn")
    return Exported(row, history, trace)


def tombstone(record: Mapping[str, Any], user_tag: str) -> Tombstone:
    """A line of type "tombstone"."""
    place = record["place"]
    return Tombstone(
        id=valid_id(record["id"]),
        user_tag=user_tag,
        thread=checks.number(int(record["thread"], 16), "thread", most=2**63 - 1),
        place=None if place is None else checks.number(place, "place", most=_MOST),
        hint=checks.number(record["hint"], "hint", most=_MOST),
        said_at=moments.to_micros(moments.aware(record["said_at"], "said_at")),
    )


def _version(record: Mapping[str, Any], mask: bool) -> Version:
    return Version(
        number=checks.number(record["number"], "number", most=_MOST),
        change=checks.choice(record["change"], "change", get_args(Change)),
        written_at=moments.aware(record["written_at"], "written_at"),
        **_words(record, mask),
    )


def _words(record: Mapping[str, Any], mask: bool) -> dict[str, Any]:
    optional = [name for name in ("because", "outcome") if record[name] is not None]
    words = {name: clean(record[name], name, mask=mask) for name in ("text", *optional)}
    successor = record["superseded_by"]
    return {**words, "superseded_by": None if successor is None else valid_id(successor)}


def _moment(record: Mapping[str, Any], name: str) -> datetime | None:
    return None if record[name] is None else moments.aware(record[name], name)


def valid_id(value: object) -> str:
    """A whole id."""
    if not isinstance(value, str) or len(value) != ID_LENGTH or not is_id(value):
        raise InvalidInputError(f"{value!r:.40} is not a memory's id")
    return value
