"""OpenClaw's transcripts, from an agent's database."""

from collections.abc import Iterator
from sqlite3 import Connection

import zstandard

from aforesaid.agents.hosts.openclaw import HOST
from aforesaid.importers.database import json_object
from aforesaid.importers.files import File
from aforesaid.importers.formats.agents import items_of
from aforesaid.importers.items import Item, Thread, all_or_broken
from aforesaid.importers.jsonstream import MAX_RECORD_CHARS
from aforesaid.importers.record import Record
from aforesaid.importers.times import Times
from aforesaid.values.errors import InvalidInputError

TITLE = HOST.title
TABLES = {"transcript_events", "session_windows"}

_WINDOWS = "SELECT * FROM session_windows"
_SESSIONS = "SELECT DISTINCT session_id FROM transcript_events ORDER BY session_id"
_EVENTS = "SELECT event_json, event_zstd FROM transcript_events WHERE session_id = ? ORDER BY seq"


def read_database(database: Connection, file: File) -> Iterator[Item]:
    windows = {row["session_id"]: dict(row) for row in database.execute(_WINDOWS)}
    for (session,) in database.execute(_SESSIONS).fetchall():
        rows = database.execute(_EVENTS, [session])
        events = (json_object(plain or _unpacked(packed)) for plain, packed in rows)
        turns = HOST.session(events, session, Record(windows.get(session, {})))
        items = items_of(turns, Thread(source=HOST.name, session=session), Times())
        yield from all_or_broken(items, f"session {session}")


def _unpacked(packed: bytes) -> bytes:
    try:
        return zstandard.ZstdDecompressor().stream_reader(packed).read(MAX_RECORD_CHARS)
    except (TypeError, zstandard.ZstdError):
        raise InvalidInputError("a compressed row is damaged.") from None
