"""What mem0's `get_all` returns, from its library or its hosted service."""

from collections.abc import Iterator
from datetime import datetime, time, timedelta

from aforesaid.importers.files import File
from aforesaid.importers.items import Item, Note, all_or_broken
from aforesaid.importers.record import Record
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.identity import derived_id

TITLE = "mem0"
SOURCE = "mem0"

_KEPT_AS_METADATA = ("app_id", "actor_id", "role", "attributed_to", "categories")


def recognises(record: Record) -> bool:
    return isinstance(record.get("memory"), str) and "content" not in record


def read(records: Iterator[Record], file: File) -> Iterator[Item]:
    for record in records:
        yield from all_or_broken(_note(record, file), f"line {record.line}")


def _expiry(record: Record) -> datetime | None:
    """When it expires. A bare date includes that whole day."""
    moment = record.time("expiration_date")
    return moment + timedelta(days=1) if moment and moment.time() == time() else moment


def _note(record: Record, file: File) -> Iterator[Note]:
    if not recognises(record):
        raise InvalidInputError('it has no text under "memory".')
    text = record.content("memory")
    extras = {name: record.get(name) for name in _KEPT_AS_METADATA if record.get(name)}
    yield Note(
        text=text,
        source=SOURCE,
        # With the text, so that a memory which mem0 has since rewritten is not passed over.
        identity=derived_id(record.text("id"), text),
        origin="person" if record.text("role") == "user" else "model",
        said_at=record.time("created_at", "updated_at") or file.modified_at,
        expires_at=_expiry(record),
        user=record.text("user_id") or None,
        agent=record.text("agent_id") or None,
        session=record.text("run_id", "session_id") or None,
        metadata=extras | record.child("metadata").fields,
    )
