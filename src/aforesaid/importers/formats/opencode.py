"""OpenCode's sessions, from its database or from `opencode export`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from sqlite3 import Connection

from aforesaid.agents.hosts.opencode import HOST, request_text
from aforesaid.importers.database import json_object
from aforesaid.importers.files import File
from aforesaid.importers.items import Item, Message, Skip, Thread, all_or_broken
from aforesaid.importers.record import Record

TITLE = HOST.title
TABLES = {"session", "message", "part"}

_SESSIONS = "SELECT id, parent_id, directory FROM session ORDER BY time_created, id"
_MESSAGES = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
_PARTS = "SELECT data FROM part WHERE message_id = ? ORDER BY id"


def history() -> Iterator[Path]:
    return HOST.history_folder().glob("opencode*.db")


def recognises(record: Record) -> bool:
    return "directory" in record.child("info") and "messages" in record


def read(records: Iterator[Record], file: File) -> Iterator[Item]:
    for record in records:
        info = record.child("info")
        messages = (
            (one.child("info"), one.children("parts")) for one in record.children("messages")
        )
        yield from _session(info, messages)


def read_database(database: Connection, file: File) -> Iterator[Item]:
    for session, parent, folder in database.execute(_SESSIONS).fetchall():
        info = Record({"id": session, "parentID": parent, "directory": folder})
        yield from _session(info, _stored_messages(database, session))


def _stored_messages(database: Connection, session: str) -> Iterator[tuple[Record, list[Record]]]:
    for message, data in database.execute(_MESSAGES, [session]):
        parts = [json_object(part) for (part,) in database.execute(_PARTS, [message])]
        yield Record(json_object(data).fields | {"id": message}), parts


def _session(info: Record, messages: Iterable[tuple[Record, list[Record]]]) -> list[Item]:
    if info.text("parentID"):
        return [Skip.SUBAGENT]
    thread = Thread(
        source=HOST.name, session=info.text("id"), folder=info.text("directory") or None
    )
    items = (_item(thread, message, parts) for message, parts in messages)
    return all_or_broken(items, f"session {thread.session}")


def _item(thread: Thread, message: Record, parts: list[Record]) -> Item:
    blocks = [part.fields for part in parts]
    said_at = message.child("time").time("completed", "created")
    if message.text("role") == "user":
        text, turn = request_text(blocks), message.text("id") or None
        return Message(thread, "user", text, said_at, turn) if text else Skip.MACHINE
    if event := HOST.read({"hook": "session.idle", "message": message.fields, "parts": blocks}):
        return Message(thread, "assistant", event.answer, said_at, event.turn)
    return Skip.TOOL if message.text("finish") == "tool-calls" else Skip.UNFINISHED
