"""Chat logs: each record is a `{role, content}` message, or holds a list of `messages`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from aforesaid.importers.files import File
from aforesaid.importers.items import Item, Message, Thread, all_or_broken
from aforesaid.importers.record import Record
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.identity import derived_id, hash63
from aforesaid.values.memory import Role
from aforesaid.values.skips import Skip

TITLE = "Chat log"
SOURCE = "import"

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "bot"), "assistant"),
}
_TEXT = ("content", "text", "parts", "message")
_RESPONSES_BLOCKS = ("input_text", "output_text")
_TIME = ("said_at", "timestamp", "created_at", "createdAt", "create_time", "time", "date", "ts")
_SESSION = ("session", "session_id", "sessionId", "conversation_id", "conversationId", "thread_id")


def recognises(record: Record) -> bool:
    return any(map(_is_message, [record, *record.children("messages")]))


def read(records: Iterator[Record], file: File) -> Iterator[Item]:
    log = _Log(file.modified_at)
    for record in records:
        items = log.conversation(record) if "messages" in record else log.message(record)
        yield from all_or_broken(items, f"line {record.line}")


def _is_message(record: Record) -> bool:
    return "role" in record and any(name in record for name in (*_TEXT, "tool_calls"))


def _text(message: Record) -> str:
    blocks = message.children("content")
    responses = [one.text("text") for one in blocks if one.text("type") in _RESPONSES_BLOCKS]
    return next(filter(None, map(message.content, _TEXT)), "\n\n".join(responses).strip())


@dataclass(slots=True)
class _Session:
    """Names each message by its time and text, and numbers those that share both."""

    said_at: datetime | None = None
    repeats: Counter[int] = field(default_factory=Counter)

    def turn(self, role: Role, text: str, said_at: datetime | None) -> str:
        if said_at and said_at != self.said_at:
            self.said_at = said_at
            self.repeats.clear()
        mark = hash63(role, text, self.said_at and self.said_at.timestamp())
        self.repeats[mark] += 1
        return derived_id(mark, self.repeats[mark])


class _Log:
    """One file. No id depends on its name or layout, so a copy or a longer log repeats nothing."""

    def __init__(self, modified_at: datetime | None) -> None:
        self._modified_at = modified_at
        self._sessions: dict[tuple[str | None, str], _Session] = {}
        self._unnamed = ""

    def message(self, record: Record) -> Iterator[Item]:
        if not self._unnamed and record.text("role").lower() in _ROLES:
            self._unnamed = _name_for([record], record)
        thread = _thread(record, record.text(*_SESSION) or self._unnamed)
        session = self._sessions.setdefault((thread.user, thread.session), _Session())
        yield self._item(record, thread, session)

    def conversation(self, record: Record) -> Iterator[Item]:
        if not isinstance(record.get("messages"), list):
            raise InvalidInputError('its "messages" is not a list.')
        if not (messages := record.children("messages")):
            yield Skip.EMPTY_CONVERSATION
        thread = _thread(record, record.text(*_SESSION, "id") or _name_for(messages, record))
        session = _Session(record.time(*_TIME))
        for message in messages:
            yield self._item(message, thread, session)

    def _item(self, message: Record, thread: Thread, session: _Session) -> Item:
        name = message.text("role").strip().lower()
        if not _is_message(message):
            if "role" in message or any(field in message for field in _TEXT):
                raise InvalidInputError('a message needs a "role" and a "content".')
            return Skip.BOOKKEEPING
        if name in ("tool", "function") or _uses_tools(message):
            return Skip.TOOL
        if name in ("system", "developer"):
            return Skip.MACHINE
        if name not in _ROLES:
            raise InvalidInputError(f'the role {name!r:.40} is neither "user" nor "assistant".')
        text = _text(message)
        turn = session.turn(_ROLES[name], text, message.time(*_TIME))
        said_at = session.said_at or self._modified_at
        speaker = message.text("name", "speaker") or None
        metadata = message.child("metadata").fields
        return Message(thread, _ROLES[name], text, said_at, turn, speaker, metadata)


def _uses_tools(message: Record) -> bool:
    if message.has_block("tool_result"):
        return not _text(message)
    return bool(message.get("tool_calls")) or message.has_block("tool_use")


def _name_for(messages: list[Record], holder: Record) -> str:
    """A session id for a conversation that has none, made from how it opens."""
    spoken = [message for message in messages if message.text("role").lower() in _ROLES][:2]
    started_at = next(filter(None, (one.time(*_TIME) for one in [holder, *spoken])), None)
    return derived_id([_text(one) for one in spoken], started_at and started_at.timestamp())


def _thread(record: Record, session: str) -> Thread:
    return Thread(
        source=record.text("source") or SOURCE,
        session=session,
        project=record.text("project") or None,
        user=record.text("user", "user_id") or None,
        agent=record.text("agent", "agent_id") or None,
    )
