"""What the reader of a format finds in a file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, TypeAlias

from aforesaid.values.errors import InvalidInputError
from aforesaid.values.memory import NoteKind, Origin, Role


@dataclass(frozen=True, slots=True, kw_only=True)
class Thread:
    """What the messages of one conversation share."""

    source: str
    session: str
    folder: str | None = None
    """The working folder of a coding agent, which decides the project."""
    project: str | None = None
    user: str | None = None
    agent: str | None = None


@dataclass(frozen=True, slots=True)
class Message:
    """A request or a final answer."""

    thread: Thread
    role: Role
    text: str
    said_at: datetime | None
    turn: str | None = None
    speaker: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class Note:
    """A conclusion that a person or another product wrote down."""

    text: str
    source: str
    identity: str
    """The same on every import, and unique within the source."""
    origin: Origin
    said_at: datetime | None
    kind: NoteKind = "fact"
    expires_at: datetime | None = None
    project: str | None = None
    user: str | None = None
    session: str | None = None
    agent: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Exported:
    """The lines of our own export, which the vault reads itself."""

    lines: Iterator[str]


class Skip(StrEnum):
    """Why something was left out on purpose. The vault adds reasons of its own."""

    TOOL = "tool call or result"
    UNFINISHED = "narration or unfinished answer"
    MACHINE = "machine-written prompt"
    SUBAGENT = "subagent session"
    BOOKKEEPING = "not a message"
    EMPTY = "empty"
    EMPTY_CONVERSATION = "empty conversation"
    BRANCH = "abandoned branch"
    OPTED_OUT = "conversation marked do not remember"
    UNKNOWN_SENDER = "from an unknown sender"
    EXCLUDED_FOLDER = "excluded folder"
    HALF_WRITTEN = "half-written last line"
    UNKNOWN_FILE = "file of no known format"
    ATTACHMENT = "text file beside an export or history"
    BROKEN = "broken"


@dataclass(frozen=True, slots=True)
class Broken:
    """A record or conversation that cannot be read. Reading goes on after it."""

    reason: str


Item: TypeAlias = Message | Note | Exported | Skip | Broken


def all_or_broken(items: Iterable[Item], what: str) -> list[Item]:
    """Every item of one conversation or record, or else the reason why it cannot be read."""
    try:
        return list(items)
    except InvalidInputError as error:
        return [Broken(f"{what}: {error}")]
