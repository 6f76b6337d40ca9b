"""Claude Code's transcripts: JSON Lines, with one record for each block of a message."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from aforesaid.agents.hosts.claude_code import HOST, answer_text, is_notification, request_text
from aforesaid.importers.files import File
from aforesaid.importers.items import Item, Message, Skip, Thread
from aforesaid.importers.record import Record

TITLE = HOST.title


def history() -> Iterator[Path]:
    return HOST.history_folder().glob("projects/*/*.jsonl")


def recognises(record: Record) -> bool:
    if record.text("type") in ("user", "assistant"):
        return bool(record.child("message"))
    return "sessionId" in record and "type" in record and "role" not in record


def read(records: Iterator[Record], file: File) -> Iterator[Item]:
    turn = _Turn(Thread(source=HOST.name, session=Path(file.name).stem), None)
    for record in records:
        if record.flag("isSidechain"):
            yield Skip.SUBAGENT
        elif record.text("type") == "assistant":
            yield from turn.hear(record)
        elif record.child("attachment").text("type") == "queued_command":
            yield turn.request(_as_prompt(record))
        elif record.text("type") != "user":
            yield Skip.BOOKKEEPING
        elif record.child("message").has_block("tool_result"):
            yield Skip.TOOL
        else:
            if turn.is_ended_by(record):
                yield from turn.answer()
                turn = turn.next(record)
            yield turn.request(record)
    yield from turn.answer()


def _as_prompt(record: Record) -> Record:
    """A prompt that joined a running turn, in the shape of one that starts a turn."""
    queued = record.child("attachment").fields
    prompt = {"type": "user", "message": {"content": queued.get("prompt")}}
    return replace(record, fields=record.fields | queued | prompt)


class _Turn:
    """One prompt id, and the latest answer to it. A hook may make a turn answer twice."""

    def __init__(self, thread: Thread, prompt_id: str | None) -> None:
        self._thread = thread
        self._id = prompt_id
        self._answer: Message | None = None
        self._answer_id = ""
        self._has_request = self._is_notification = False
        self._earlier: tuple[Thread, str | None] | None = None
        """The latest turn before this one that holds a message and is no notification."""

    def is_ended_by(self, record: Record) -> bool:
        if prompt_id := record.text("promptId"):
            return prompt_id != self._id
        return not record.flag("isMeta")

    def next(self, record: Record) -> "_Turn":
        thread = Thread(
            source=HOST.name,
            session=record.text("sessionId") or self._thread.session,
            folder=record.text("cwd") or self._thread.folder,
        )
        following = _Turn(thread, record.text("promptId") or None)
        following._is_notification = is_notification(record.fields)
        has_words = (self._has_request or self._answer) and not self._is_notification
        following._earlier = (self._thread, self._id) if has_words else self._earlier
        return following

    def request(self, record: Record) -> Item:
        text = request_text(record.fields)
        if not text:
            return Skip.MACHINE if record.child("message").content() else Skip.EMPTY
        self._has_request = True
        return Message(self._thread, "user", text, record.time("timestamp"), self._id)

    def hear(self, record: Record) -> Iterator[Skip]:
        message = record.child("message")
        text = message.content()
        if message.has_block("tool_use"):
            yield Skip.TOOL
            if self._answer and self._answer_id == message.text("id"):
                self._answer = None
                yield Skip.UNFINISHED
        elif not text:
            yield Skip.BOOKKEEPING
        elif not answer_text(record.fields):
            yield Skip.UNFINISHED
        elif self._answer and self._answer_id and self._answer_id == message.text("id"):
            self._answer = replace(self._answer, text=f"{self._answer.text}\n\n{text}")
        else:
            if self._answer:
                yield Skip.UNFINISHED
            said_at = record.time("timestamp")
            self._answer = Message(self._thread, "assistant", text, said_at, self._id)
            self._answer_id = message.text("id")

    def answer(self) -> list[Message]:
        if self._answer and self._is_notification and self._earlier:
            thread, prompt_id = self._earlier
            return [replace(self._answer, thread=thread, turn=prompt_id)]
        return [self._answer] if self._answer else []
