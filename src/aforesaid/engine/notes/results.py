"""What the work of a language model reports back."""

from dataclasses import dataclass, field
from datetime import date

from aforesaid.values.memory import Memory


@dataclass(frozen=True, slots=True, kw_only=True)
class Distilled:
    """What a run of distillation or reflection wrote."""

    notes: list[Memory] = field(default_factory=list)
    dropped: int = 0
    """The proposed notes that were malformed, unfounded or known already."""
    calls: int = 0
    failure: str | None = None
    """Why the run stopped early, if it did. What it wrote until then is kept."""

    def __add__(self, later: "Distilled") -> "Distilled":
        return Distilled(
            notes=self.notes + later.notes,
            dropped=self.dropped + later.dropped,
            calls=self.calls + later.calls,
            failure=later.failure or self.failure,
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Usage:
    """One day's use of a language model, in UTC. Tokens are as the provider counted them."""

    day: date
    calls: int
    input_tokens: int
    output_tokens: int
    notes: int
    dropped: int
    failures: int
    last_failure: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Meter:
    """Which language model is set, its cap, and its use."""

    model: str | None
    background: bool
    daily_calls: int
    calls_today: int
    days: list[Usage]
    """The last 30 days on which it was used, newest first."""
