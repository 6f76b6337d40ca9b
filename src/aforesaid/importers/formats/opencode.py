"""OpenCode's sessions, from its database."""

from collections.abc import Iterator
from sqlite3 import Connection

from aforesaid.agents.hosts.opencode import HOST
from aforesaid.agents.hosts.transcripts import opencode as transcript
from aforesaid.importers.database import json_object
from aforesaid.importers.files import File
from aforesaid.importers.formats.agents import items_of
from aforesaid.importers.items import Item, Thread, all_or_broken
from aforesaid.importers.record import Record
from aforesaid.importers.times import Times

TITLE = HOST.title
TABLES = {"session", "message", "part"}

_SESSIONS = "SELECT id, parent_id, directory FROM session ORDER BY time_created, id"
_MESSAGES = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
_PARTS = "SELECT data FROM part WHERE message_id = ? ORDER BY id"


def read_database(database: Connection, file: File) -> Iterator[Item]:
    for session, parent, folder in database.execute(_SESSIONS).fetchall():
        info = Record({"id": session, "parentID": parent, "directory": folder})
        turns = transcript.read(_messages(database, session), info, HOST.folder())
        items = items_of(turns, Thread(source=HOST.name, session=session), Times())
        yield from all_or_broken(items, f"session {session}")


def _messages(database: Connection, session: str) -> Iterator[Record]:
    for message, data in database.execute(_MESSAGES, [session]):
        parts = [json_object(part).fields for (part,) in database.execute(_PARTS, [message])]
        yield Record({"info": json_object(data).fields | {"id": message}, "parts": parts})
