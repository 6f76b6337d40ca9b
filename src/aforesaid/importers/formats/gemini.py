"""Gemini CLI's chats: JSON Lines in which a later line may replace an earlier one."""

from collections.abc import Iterator
from itertools import chain, pairwise
from pathlib import Path

from aforesaid.agents.hosts.gemini import HOST, strip_hook_context
from aforesaid.importers.files import File
from aforesaid.importers.items import Item, Message, Skip, Thread
from aforesaid.importers.record import Record

TITLE = HOST.title


def history() -> Iterator[Path]:
    return HOST.history_folder().glob("tmp/*/chats/session-*.json*")


def recognises(record: Record) -> bool:
    return "sessionId" in record and "projectHash" in record


def read(records: Iterator[Record], file: File) -> Iterator[Item]:
    header = next(filter(recognises, records))
    if header.text("kind") == "subagent":
        yield Skip.SUBAGENT
        return
    session = header.text("sessionId") or Path(file.name).stem
    thread = Thread(source=HOST.name, session=session, folder=_folder(file))
    # Patches are passed over: they trim the model's context, and do not unsay what was said.
    latest: dict[str | int, Message | Skip] = {}
    for number, record in enumerate(chain(header.children("messages"), records)):
        if record.text("type") in ("user", "gemini"):
            latest[record.text("id") or number] = _item(record, thread)
        else:
            yield Skip.BOOKKEEPING
    for item, following in pairwise([*latest.values(), Skip.EMPTY]):
        is_narration = _is_answer(item) and (following is Skip.TOOL or _is_answer(following))
        yield Skip.UNFINISHED if is_narration else item


def _item(record: Record, thread: Thread) -> Message | Skip:
    parts = record.children("content")
    if record.get("toolCalls") or any("functionResponse" in part for part in parts):
        return Skip.TOOL
    if record.text("type") == "gemini":
        return Message(thread, "assistant", record.content(), record.time("timestamp"))
    text = strip_hook_context(record.content("displayContent") or record.content())
    if text.startswith("<session_context>"):
        return Skip.MACHINE
    return Message(thread, "user", text, record.time("timestamp"))


def _is_answer(item: Message | Skip) -> bool:
    return isinstance(item, Message) and item.role == "assistant"


def _folder(file: File) -> str | None:
    marker = file.path and file.path.absolute().parent.parent / ".project_root"
    if marker and marker.is_file():
        return marker.read_text("utf-8-sig", "replace").strip() or None
    return None
