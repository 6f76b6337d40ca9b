"""DeepSeek Harness's sessions: zstd-compressed JSON Lines of events, after a header."""

from collections.abc import Iterator
from pathlib import Path

from aforesaid.agents.hosts.deepseek import HOST
from aforesaid.importers.files import File
from aforesaid.importers.items import Item, Message, Skip, Thread
from aforesaid.importers.record import Record

TITLE = HOST.title


def history() -> Iterator[Path]:
    return HOST.history_folder().glob("sessions/*/*/session*.jsonl*")


def recognises(record: Record) -> bool:
    return record.text("type") == "session" and "createdAt" in record


def read(records: Iterator[Record], file: File) -> Iterator[Item]:
    header = next(filter(recognises, records))
    if header.text("origin") == "subagent":
        yield Skip.SUBAGENT
        return
    session = header.text("id") or Path(file.name).parent.name
    thread = Thread(source=HOST.name, session=session, folder=header.text("cwd") or None)
    turn = None
    answer: list[Item] = []
    for record in records:
        kind, data = record.text("type"), record.child("data")
        turn = data.text("turn") or turn
        if kind == "user/message" and data.child("source").text("kind") == "user":
            yield Message(thread, "user", data.content(), record.time("time"), turn)
        elif kind == "user/message":
            yield Skip.MACHINE
        elif kind == "assistant/message":
            yield from [Skip.UNFINISHED] * len(answer)
            text = data.child("message").content()
            answer = [Message(thread, "assistant", text, record.time("time"), turn)]
        elif kind == "turn/end":
            is_completed = data.child("reason").text("kind") == "completed"
            yield from answer if is_completed else [Skip.UNFINISHED] * len(answer)
            answer = []
        else:
            yield Skip.TOOL if kind.startswith("tool/") else Skip.BOOKKEEPING
    yield from [Skip.UNFINISHED] * len(answer)
