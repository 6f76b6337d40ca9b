"""What operations on a vault report back."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal, TypeAlias

from aforesaid.values.memory import Change, Memory

ExportFormat: TypeAlias = Literal["jsonl", "markdown"]
Action: TypeAlias = Literal[
    Change,
    "erased",
    "expired",
    "scrubbed",
    "injected",
    "withheld",
    "searched",
    "read",
    "exported",
    "imported",
    "backed_up",
    "restored",
    "configured",
]


@dataclass(frozen=True, slots=True, kw_only=True)
class Captured:
    """What a capture or an import added."""

    added: int = 0
    updated: int = 0
    memories: list[Memory] = field(default_factory=list)
    """The messages that a capture added or updated. An import leaves this empty."""
    skipped: dict[str, int] = field(default_factory=dict)
    """How many were left out, by reason, such as "duplicate", "erased" or "paused"."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ForgetPreview:
    """What `forget` would erase."""

    count: int
    """The memories that match, without the notes derived from them."""
    derived: int
    sample: list[Memory]
    """Up to 50 of what would go, matches first. Notes are chosen before messages."""
    echoes: list[Memory]
    """Messages that may repeat it, and stay unless asked for: the answers of turns into which it
    was injected, and the message that a note quotes."""
    shared: int = 0
    """How many of `count` are shared, and would go for every user."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Erasure:
    """What `forget` erased."""

    count: int
    derived: int
    pending: bool
    """It is gone from every read, but a long reader keeps its bytes in the log a while more."""
    shared: int = 0
    """How many of `count` were shared: those named, copies of what was erased, or all a user's."""


@dataclass(frozen=True, slots=True, kw_only=True)
class AuditEntry:
    """Who did what to which memories. It never holds their text."""

    number: int
    at: datetime
    action: Action
    surface: str
    actor: str | None
    user_tag: str
    """A stand-in for the user id; empty for the owner."""
    memory_ids: list[str]


@dataclass(frozen=True, slots=True, kw_only=True)
class Injected:
    """One memory in a block that a model was given."""

    id: str
    memory: Memory | None
    """None once it is erased."""
    score: float
    signals: dict[str, float]


@dataclass(frozen=True, slots=True, kw_only=True)
class Injection:
    """A block that a model was given, or a prompt that got none."""

    number: int
    at: datetime
    surface: str
    tokens: int
    prompt: Memory | None
    """The request that it went with, if that was captured."""
    items: list[Injected]
    gate: str | None = None
    """Why, as in `Recall.gate`. None in entries from the first release."""
    closest: list[Injected] = field(default_factory=list)
    """For a prompt that got nothing, the memories that came nearest."""
    mid_turn: bool = False
    """Whether it was given for one of the turn's steps, and not with its prompt."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Usage:
    """What recall did and cost in one project on one day."""

    day: date
    project: str | None
    prompts: int
    given: int
    """How many of the prompts got a block."""
    tokens: int
    """In all blocks, those given mid-turn too."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Session:
    """A conversation, in outline."""

    id: str
    project: str | None
    source: str | None
    messages: int
    started_at: datetime
    ended_at: datetime
    opening: str
    """The start of its first message."""
    title: str = ""
    """What it was about: its first request that names a subject."""
    branch: str | None = None
    resume: str | None = None
    """The command that resumes it, in the folder where it ran, if its host has one."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Work:
    """One turn or several on one matter, in their own words, shortened."""

    id: str
    """That of the message from which `result` is taken."""
    said_at: datetime
    project: str | None
    session: str | None
    source: str | None
    branch: str | None
    request: str
    result: str
    files: list[str]
    """Those that were edited."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Activity:
    """How many memories one source added on one day."""

    day: date
    source: str | None
    count: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Tally:
    """How many memories carry a label, and when the last was said."""

    name: str | None
    count: int
    last_at: datetime
