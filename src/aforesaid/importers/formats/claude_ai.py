"""Claude.ai's data export: conversations, and the memories that Claude kept."""

from collections.abc import Iterator
from datetime import datetime

from aforesaid.importers.branches import newest_leaf, path_to
from aforesaid.importers.files import File
from aforesaid.importers.items import Item, Message, Note, Thread, all_or_broken
from aforesaid.importers.markdown import sections
from aforesaid.importers.record import Record
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.identity import derived_id
from aforesaid.values.memory import Role
from aforesaid.values.skips import Skip

TITLE = "Claude.ai"
SOURCE = "claude-ai"

_ROLES: dict[str, Role] = {"human": "user", "assistant": "assistant"}
_MEMORY_FIELDS = ("conversations_memory", "project_memories", "memory_files")


def recognises(record: Record) -> bool:
    return "chat_messages" in record or _holds_memories(record)


def manifest_advice(record: Record) -> str | None:
    """What to download, if this is the list of links that comes instead of an export."""
    if "data_files" not in record:
        return None
    names = [part.text("filename") for part in record.children("data_files")]
    wanted = [name for name in names if name.startswith(("conversations", "memories"))]
    return (
        "this is the manifest of a Claude.ai export, which holds links but no chats. Open the "
        f"export_url of {', '.join(wanted) or 'the conversations and memories'} in a browser "
        "that is signed in to Claude.ai, then import what you downloaded."
    )


def read(records: Iterator[Record], file: File) -> Iterator[Item]:
    for record in records:
        if _holds_memories(record):
            yield from all_or_broken(_memories(record, file.modified_at), "memories")
        else:
            name = record.text("name", "uuid")
            yield from all_or_broken(_conversation(record), f"conversation {name!r}")


def _holds_memories(record: Record) -> bool:
    return any(field in record for field in _MEMORY_FIELDS)


def _conversation(record: Record) -> Iterator[Item]:
    messages = record.children("chat_messages")
    if record.get("chat_messages") != [message.fields for message in messages]:
        raise InvalidInputError("its chat_messages is not a list of messages.")
    if not messages:
        yield Skip.EMPTY_CONVERSATION
        return
    session = record.text("uuid", "id") or derived_id(messages[0].fields)
    thread = Thread(source=SOURCE, session=session, project=SOURCE)
    labels = {"title": record.text("name")} if record.text("name") else {}
    path = _current_path(messages)
    yield from [Skip.BRANCH] * (len(messages) - len(path))
    said_at = record.time("created_at")
    for message in path:
        said_at = message.time("created_at") or said_at
        # The flat text may mix in thinking and placeholders, so it is the last resort.
        text = message.content("content" if message.get("content") else "text")
        if role := _ROLES.get(message.text("sender")):
            # A long paste becomes an attachment, which differs from an upload in having no name.
            pastes = (one for one in message.children("attachments") if not one.text("file_name"))
            texts = filter(None, (text, *(one.content("extracted_content") for one in pastes)))
            for each in list(texts) or [""]:
                yield Message(
                    thread, role, each, said_at, message.text("uuid") or None, None, labels
                )
        else:
            yield Skip.BOOKKEEPING


def _current_path(messages: list[Record]) -> list[Record]:
    by_id = {message.text("uuid"): message for message in messages}
    parents = {key: message.text("parent_message_uuid") for key, message in by_id.items()}
    is_linked = all(parents.get(message.text("uuid")) for message in messages[1:])
    if not is_linked or len(by_id) < len(messages) or by_id.keys().isdisjoint(parents.values()):
        return messages
    times = {key: message.time("created_at") for key, message in by_id.items()}
    leaf = newest_leaf(parents, {key: at.timestamp() for key, at in times.items() if at})
    return [by_id[key] for key in path_to(leaf, parents)]


def _memories(record: Record, exported_at: datetime | None) -> Iterator[Note]:
    projects = record.child("project_memories")
    documents: list[tuple[str, datetime | None, dict[str, str]]]
    documents = [(record.text("conversations_memory"), exported_at, {})]
    documents += [
        (projects.text(key), exported_at, {"claude_project": key}) for key in projects.fields
    ]
    documents += [
        (one.text("content"), one.time("updated_at") or exported_at, {"file": one.text("path")})
        for one in record.children("memory_files")
    ]
    for markdown, said_at, metadata in documents:
        for text in sections(markdown):
            yield Note(
                text=text,
                source=SOURCE,
                identity=derived_id(text),
                origin="model",
                said_at=said_at,
                project=SOURCE,
                metadata=metadata,
            )
