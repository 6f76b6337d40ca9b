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
    previous: str | None = None
    """The user's previous turn, from which a follow-up borrows."""
    exclude: Collection[str] = frozenset()
    """The ids of memories that the model can already see."""
    visible: Collection[str] = ()
    """Texts that the model can already see."""
    standing: Sequence[Memory] = ()
    """Notes to show first and word for word, whatever the prompt."""
    asked_for: Sequence[Memory] = ()
    """Notes that the prompt asks for outright. They may fill the block."""
    brief: Sequence[Hit] = ()
    """Quotations to show next, as where things stood."""
