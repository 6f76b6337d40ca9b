"""Codex's rollouts: JSON Lines of events, after a line that describes the session."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from aforesaid.agents.hosts.codex import HOST
from aforesaid.importers.files import File
from aforesaid.importers.items import Item, Message, Skip, Thread
from aforesaid.importers.record import Record

TITLE = HOST.title


def history() -> Iterator[Path]:
    for folder in ("sessions", "archived_sessions"):
        yield from (HOST.history_folder() / folder).rglob("rollout-*.jsonl*")


def recognises(record: Record) -> bool:
    return record.text("type") == "session_meta" and "payload" in record


def read(records: Iterator[Record], file: File) -> Iterator[Item]:
    header = next(filter(recognises, records)).child("payload")
    if header.text("thread_source") == "subagent" or "subagent" in header.child("source"):
        yield Skip.SUBAGENT
        return
    session = header.text("id", "session_id") or Path(file.name).stem
    thread = Thread(source=HOST.name, session=session, folder=header.text("cwd") or None)
    turn = None
    # The oldest files mark no turn's end, so an answer there is final once a request follows.
    answer: list[Message] = []
    for record in records:
        event = record.child("payload")
        kind = event.text("type") if record.text("type") == "event_msg" else ""
        turn = event.text("turn_id") or turn
        if record.text("type") == "turn_context":
            thread = replace(thread, folder=event.text("cwd") or thread.folder)
        if kind == "user_message" or event.child("item").text("type") == "UserMessage":
            text = event.content("message") or event.child("item").content()
            yield from answer
            answer = []
            is_human = HOST.read({"hook_event_name": "UserPromptSubmit", "prompt": text})
            said_at = record.time("timestamp")
            yield Message(thread, "user", text, said_at, turn) if is_human else Skip.MACHINE
        elif kind == "task_complete":
            text, answer = event.content("last_agent_message"), []
            said_at = record.time("timestamp")
            yield Message(thread, "assistant", text, said_at, turn) if text else Skip.UNFINISHED
        elif kind == "agent_message" and turn is None:
            yield from [Skip.UNFINISHED] * len(answer)
            said_at = record.time("timestamp")
            answer = [Message(thread, "assistant", event.content("message"), said_at)]
        else:
            yield Skip.TOOL if "call_id" in event else Skip.BOOKKEEPING
    yield from answer
