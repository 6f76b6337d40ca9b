"""What the reader of a format finds in a file."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeAlias

from aforesaid.values.errors import InvalidInputError
from aforesaid.values.memory import NoteKind, Origin, Role
from aforesaid.values.skips import Skip


@dataclass(frozen=True, slots=True, kw_only=True)
class Thread:
    """What the messages of one conversation share."""

    source: str
    session: str
    folder: str | None = None
    """The working folder of a coding agent, which decides the project."""
    start: str | None = None
    """The folder in which the session began."""
    remote: str | None = None
    chat_log_session: str | None = None
    """The session that it was given by the release that took its file for a chat log."""
    is_excerpt: bool = False
    """Whether it is another tool's partial copy of a session, which the vault may have whole."""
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
    origin: Origin | None = None
    branch: str | None = None
    steps: Sequence[dict[str, str]] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Note:
    """A conclusion that a person or another product wrote down."""

    text: str
    source: str
    identity: str
    """The same on every import, and unique within the source."""
    title: str = ""
    """It opens the stored text, and tells the note from another with the same `identity`."""
    origin: Origin
    said_at: datetime | None
    kind: NoteKind = "fact"
    expires_at: datetime | None = None
    folder: str | None = None
    """The working folder that it is about, which decides the project if it is known."""
    project: str | None = None
    user: str | None = None
    session: str | None = None
    agent: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Exported:
    """The lines of our own export, which the vault reads itself."""

    lines: Iterator[str]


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
