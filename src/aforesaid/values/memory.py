"""The record that a vault holds, and the values that describe it."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import Enum
from typing import Any, Literal, TypeAlias, get_args

NoteKind: TypeAlias = Literal["fact", "preference", "decision", "lesson", "reflection"]
Kind: TypeAlias = Literal["message", NoteKind, "document"]
Role: TypeAlias = Literal["user", "assistant"]
Origin: TypeAlias = Literal["person", "model", "machine"]
Change: TypeAlias = Literal["created", "edited", "outcome", "superseded", "retired", "reinstated"]

NOTE_KINDS: tuple[NoteKind, ...] = get_args(NoteKind)
KINDS: tuple[Kind, ...] = get_args(Kind)
ORIGINS: tuple[Origin, ...] = get_args(Origin)

SHORT_ID_LENGTH = 8  # 40 bits: few tokens in a block, and seldom ambiguous.

# The metadata that the vault sets itself. The first two are on notes, the third on messages.
TOPIC, OVERRIDES, WITHDRAWN = "aforesaid_topic", "aforesaid_overrides", "aforesaid_withdrawn"
SHARED_FROM = "aforesaid_shared_from"
"""On a shared copy, the id of its original."""

SHARED = " "
"""Stands in the place of a user for the shared partition. No user's id can be blank."""


class Unset(Enum):
    """The default of an argument for which None means something."""

    UNSET = "unset"


UNSET = Unset.UNSET


@dataclass(frozen=True, slots=True, kw_only=True)
class Memory:
    """A message kept word for word, a note that concludes something, or a document."""

    id: str
    kind: Kind
    text: str
    origin: Origin
    said_at: datetime
    """When it was said, in the speaker's offset."""
    stored_at: datetime
    updated_at: datetime
    version: int = 1

    user: str | None = None
    project: str | None = None
    session: str | None = None
    source: str | None = None
    agent: str | None = None
    author: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)

    role: Role | None = None
    speaker: str | None = None
    turn: str | None = None

    because: str | None = None
    outcome: str | None = None
    cites: tuple[str, ...] = ()
    """The ids of the memories that this note came from."""
    reviewed: bool = False
    """Whether a person has accepted or rejected this note, which a model or a rule made."""

    key: str | None = None
    """The path or key of a document."""

    pinned: bool = False
    expires_at: datetime | None = None
    retired_at: datetime | None = None
    """When it left recall, by being retired or superseded."""
    superseded_by: str | None = None

    shared: bool = False
    """Whether every user of the vault sees it. It then has no `user`, and `author` shared it."""

    @property
    def short_id(self) -> str:
        """The start of the id, which is accepted wherever an id is."""
        return self.id[:SHORT_ID_LENGTH]

    @property
    def suggested(self) -> bool:
        """Whether it is a doubtful line for the profile, which is retired until it is accepted."""
        return (
            self.origin == "machine" and bool(self.cites and self.retired_at) and self.version == 1
        )

    @property
    def withdrawn(self) -> list[str]:
        """The sentences of a message that were taken back by correcting their notes."""
        found = self.metadata.get(WITHDRAWN)
        return [str(one) for one in found if one] if isinstance(found, list) else []


def holder_of(memory: Memory) -> str | None:
    """The user whose partition holds a memory, or `SHARED`."""
    return SHARED if memory.shared else memory.user


def without_withdrawn(memory: Memory) -> Memory:
    """A memory as it may be quoted; itself if nothing of it was taken back."""
    for sentence in memory.withdrawn:
        metadata = {name: value for name, value in memory.metadata.items() if name != WITHDRAWN}
        memory = replace(
            memory, text=memory.text.replace(sentence, "[withdrawn]"), metadata=metadata
        )
    return memory


@dataclass(frozen=True, slots=True, kw_only=True)
class Version:
    """What a memory said from `written_at` on, and the change that made it so."""

    number: int
    change: Change
    written_at: datetime
    text: str
    because: str | None = None
    outcome: str | None = None
    superseded_by: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit:
    """A memory that matched, with its score and the signals behind that score."""

    memory: Memory
    score: float
    excerpt: str
    """The part of the text around the match; the whole text when it is short."""
    signals: dict[str, float] = field(default_factory=dict)
    files: dict[str, int | None] = field(default_factory=dict)
    """In a block, the files that it is about, each with its size then if that is known."""


class Hits(list[Hit]):
    """Search results, best first."""

    degraded: str | None = None
    """Why these results come from keywords alone, if they do."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Recall:
    """The block to put in front of a model, and how it came about."""

    text: str
    """The block, or "" when the prompt needs no memory."""
    hits: list[Hit]
    """The memories in the block."""
    tokens: int
    gate: str
    """Why the gate opened or stayed shut, as a sentence."""
    degraded: str | None = None
    """Why this came from keywords alone, if it did."""
    closest: list[Hit] = field(default_factory=list)
    """A few of the best matches that were left out."""
