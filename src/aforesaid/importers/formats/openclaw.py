"""OpenClaw's transcripts, from an agent's database or from the files of older versions."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from sqlite3 import Connection

import zstandard

from aforesaid.agents.hosts.openclaw import HOST
from aforesaid.importers.database import json_object
from aforesaid.importers.files import File
from aforesaid.importers.items import Item, Message, Skip, Thread, all_or_broken
from aforesaid.importers.jsonstream import MAX_RECORD_CHARS
from aforesaid.importers.record import Record
from aforesaid.values.errors import InvalidInputError

TITLE = HOST.title
TABLES = {"transcript_events", "session_windows"}

_WINDOWS = "SELECT * FROM session_windows"
_SESSIONS = "SELECT DISTINCT session_id FROM transcript_events ORDER BY session_id"
_EVENTS = "SELECT event_json, event_zstd FROM transcript_events WHERE session_id = ? ORDER BY seq"
_GROUPS = ("group", "channel")
_COMMAND = re.compile(r"/[a-z][\w-]*(\s|:|$)")


def history() -> Iterator[Path]:
    home = HOST.history_folder()
    yield from home.glob("agents/*/agent/openclaw-agent.sqlite")
    yield from home.glob("agents/*/sessions/*.jsonl")


def recognises(record: Record) -> bool:
    return record.text("type") == "session" and "id" in record


def read(records: Iterator[Record], file: File) -> Iterator[Item]:
    session = Path(file.name).stem
    return _session(records, session, _indexed_window(file, session))


def _indexed_window(file: File, session: str) -> Record:
    """Which chat a transcript file belongs to, by the index that lies beside it."""
    index = file.path and file.path.with_name("sessions.json")
    chats = json_object(index.read_bytes()) if index and index.is_file() else Record({})
    for key in chats.fields:
        chat = chats.child(key)
        if chat.text("sessionId") == session.partition("-topic-")[0]:
            return Record({"session_key": key, "channel": chat.text("channel", "lastChannel")})
    return Record({})


def read_database(database: Connection, file: File) -> Iterator[Item]:
    windows = {row["session_id"]: dict(row) for row in database.execute(_WINDOWS)}
    for (session,) in database.execute(_SESSIONS).fetchall():
        rows = database.execute(_EVENTS, [session])
        events = (json_object(plain or _unpacked(packed)) for plain, packed in rows)
        window = Record(windows.get(session, {}))
        yield from all_or_broken(_session(events, session, window), f"session {session}")


def _unpacked(packed: bytes) -> bytes:
    try:
        return zstandard.ZstdDecompressor().stream_reader(packed).read(MAX_RECORD_CHARS)
    except (TypeError, zstandard.ZstdError):
        raise InvalidInputError("a compressed row is damaged.") from None


def _session(events: Iterable[Record], session: str, window: Record) -> Iterator[Item]:
    if {"subagent", "cron"} & {*window.text("session_key").split(":")[2:]}:
        yield Skip.SUBAGENT
        return
    thread = Thread(source=HOST.name, session=session)
    left_out: Skip | None = None  # Holds for a request and for the answer to it.
    for event in events:
        message = event.child("message")
        role = message.text("role")
        if event.text("type") == "session":
            folder = event.text("cwd") or None
            thread = replace(thread, session=event.text("id") or session, folder=folder)
        if role == "user":
            user = _partition(message, window) if _is_from_a_person(message) else Skip.MACHINE
            left_out = user if isinstance(user, Skip) else None
            thread = thread if left_out else replace(thread, user=user)
        if event.text("type") != "message" or role not in ("user", "assistant"):
            yield Skip.TOOL if role == "toolResult" else Skip.BOOKKEEPING
        elif left_out:
            yield left_out
        elif role == "user":
            yield Message(thread, "user", message.content(), event.time("timestamp"))
        elif message.text("stopReason") == "stop":
            yield Message(thread, "assistant", message.content(), event.time("timestamp"))
        else:
            yield Skip.TOOL if message.text("stopReason") == "toolUse" else Skip.UNFINISHED


def _is_from_a_person(message: Record) -> bool:
    return (
        message.child("provenance").text("kind") in ("", "external_user")
        and message.get("display") is not False
        and not _COMMAND.match(message.content())
    )


def _partition(message: Record, window: Record) -> str | Skip | None:
    """The user that the hook would give this request. None is the owner."""
    key, sender = window.text("session_key"), message.child("__openclaw")
    context = {"trigger": "user", "sessionKey": key}
    # Older versions name a stranger only in the key of their own chat.
    peer = key.rpartition(":")[2] if {"direct", "dm"} & {*key.split(":")[2:]} else ""
    name = sender.text("senderId") or peer
    if name and not sender.flag("senderIsOwner"):
        channel = sender.child("transport").text("channel") or window.text("channel")
        context |= {"senderId": name, "channel": channel}
    event = HOST.read({"hook": "before_prompt_build", "context": context})
    is_not_owners = sender.get("senderIsOwner") is False or window.text("chat_type") in _GROUPS
    return (
        Skip.UNKNOWN_SENDER if event is None or (is_not_owners and not event.user) else event.user
    )
