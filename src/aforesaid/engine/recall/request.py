"""What a caller asks of recall."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from aforesaid.values.memory import Hit, Memory


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    """A prompt, and what is known of the conversation around it."""

    prompt: str
    budget_tokens: int
    now: datetime
    """The moment and the time zone from which "yesterday" is counted."""
    limit: int | None = None
    """The most memories that the block may hold."""
    thread: int = 0
    at_work: bool = False
    """Whether this is work on code, where most prompts are tasks. If not, it is a chat."""
    branch: str | None = None
    prompts_before: int = 0
    """How many earlier prompts of this session the model can see."""
    previous: str | None = None
    """The last of them, from which a follow-up borrows."""
    context: Collection[int] = ()
    """The session's latest messages, by `seq`, which say what a short prompt is about."""
    own: Collection[str] = frozenset()
    """The ids of the session's messages that the model can see."""
    given: Collection[str] = frozenset()
    """The ids of the memories that it has been given already."""
    visible: Collection[str] = ()
    """Texts that the model can already see."""
    standing: Sequence[Memory] = ()
    """Notes to show first and word for word, whatever the prompt."""
    asked_for: Sequence[Memory] = ()
    """Notes that the prompt asks for outright. They may fill the block."""
    brief: Sequence[Hit] = ()
    """Quotations to show next, as where things stood."""
