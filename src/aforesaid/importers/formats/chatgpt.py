"""ChatGPT's data export: conversations that are trees of messages."""

import json
import re
from collections.abc import Iterator
from datetime import datetime

from aforesaid.importers.branches import newest_leaf, path_to
from aforesaid.importers.files import File
from aforesaid.importers.items import Item, Message, Note, Thread, all_or_broken
from aforesaid.importers.record import Record
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.skips import Skip

TITLE = "ChatGPT"
SOURCE = "chatgpt"

# The app renders these private-use characters as citations, and as links to named things.
_ENTITY = re.compile("\ue200entity\ue202([^\ue200\ue201]*)\ue201")
_CITATION = re.compile(" ?\ue200[^\ue200\ue201]*\ue201|[\ue200-\ue206]|【\\d[\\d:]*†[^【】]*】")


def recognises(record: Record) -> bool:
    return "mapping" in record and (
        "current_node" in record
        or "conversation_id" in record
        or any("message" in record.child("mapping").child(key) for key in _node_ids(record))
    )


def read(records: Iterator[Record], file: File) -> Iterator[Item]:
    for record in records:
        name = record.text("title", "conversation_id", "id")
        yield from all_or_broken(_conversation(record), f"conversation {name!r}")


def _node_ids(record: Record) -> list[str]:
    return list(record.child("mapping").fields)


def _conversation(record: Record) -> Iterator[Item]:
    if record.flag("is_do_not_remember"):
        yield Skip.OPTED_OUT
        return
    if not isinstance(record.get("mapping"), dict):
        raise InvalidInputError("it has no mapping of messages.")
    nodes = {key: record.child("mapping").child(key) for key in _node_ids(record)}
    if not all(isinstance(node, dict) for node in record.child("mapping").fields.values()):
        raise InvalidInputError("its mapping holds something other than messages.")
    path = _current_path(record, nodes)
    if not any(nodes[key].child("message") for key in path):
        yield Skip.EMPTY_CONVERSATION
        return
    yield from [Skip.BRANCH] * (len(nodes) - len(path))
    session = record.text("conversation_id", "id") or f"{record.text('title')} {path[0]}"
    thread = Thread(source=SOURCE, session=session, project=SOURCE)
    said_at = record.time("create_time", "update_time")
    for key in path:
        if message := nodes[key].child("message"):
            said_at = message.time("create_time") or said_at
            yield _item(message, thread, key, said_at, record.text("title"))


def _current_path(record: Record, nodes: dict[str, Record]) -> list[str]:
    parents = {key: node.text("parent") for key, node in nodes.items()}
    if (leaf := record.text("current_node")) not in nodes:
        times = {key: node.child("message").time("create_time") for key, node in nodes.items()}
        leaf = newest_leaf(parents, {key: at.timestamp() for key, at in times.items() if at})
    return path_to(leaf, parents)


def _item(message: Record, thread: Thread, key: str, said_at: datetime | None, title: str) -> Item:
    role, recipient = message.child("author").text("role"), message.text("recipient")
    content, metadata = message.child("content"), message.child("metadata")
    parts = (part.text("text") for part in content.children("parts"))
    text = "\n\n".join(filter(None, parts)).strip()
    if role == "assistant" and recipient == "bio":
        return Note(
            text=text or content.content("text"),
            source=SOURCE,
            identity=f"{thread.session}/{key}",
            origin="model",
            said_at=said_at,
            project=thread.project,
            session=thread.session,
        )
    if role == "tool" or recipient not in ("", "all"):
        return Skip.TOOL
    if (
        role not in ("user", "assistant")
        or content.text("content_type") not in ("text", "multimodal_text", "")
        or metadata.flag("is_visually_hidden_from_conversation")
    ):
        return Skip.BOOKKEEPING
    labels = {"title": title} if title else {}
    if role == "user":
        return Message(thread, "user", text, said_at, key, metadata=labels)
    if metadata.flag("is_thinking_preamble_message"):
        return Skip.UNFINISHED
    text = _CITATION.sub("", _ENTITY.sub(_entity_name, text)).strip()
    return Message(thread, "assistant", text, said_at, key, metadata=labels)


def _entity_name(match: re.Match[str]) -> str:
    """The words that stand in the sentence for `["city", "Seoul", …]`."""
    try:
        _, name, *_ = json.loads(match[1])
    except (RecursionError, TypeError, ValueError):
        return ""
    return str(name)
