"""Turn memories into hits: secrets masked, long texts cut around the match."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Protocol

from aforesaid.engine.cleaning.secrets import mask
from aforesaid.engine.index.passages import indexed_text
from aforesaid.engine.recall.excerpts import best_passage, excerpt
from aforesaid.store.scope import Scope
from aforesaid.values.memory import Hit, Memory, without_withdrawn
from aforesaid.values.passage import Passage

EXCERPT_CHARS = 640


class Match(Protocol):
    """The passage of a memory that matched, and how well."""

    @property
    def passage(self) -> Passage: ...
    @property
    def score(self) -> float: ...
    @property
    def signals(self) -> Mapping[str, float]: ...


class Quoter:
    """Quotes memories for one query, whose terms have these weights."""

    def __init__(self, scope: Scope, weights: Mapping[int, float]) -> None:
        self._scope, self._weights = scope, weights
        self._safe: dict[str, Memory] = {}

    def whole(self, memory: Memory, signal: str) -> Hit:
        """A memory that is shown for a reason other than matching."""
        memory = self._masked(memory)
        return Hit(memory=memory, score=0.0, excerpt=indexed_text(memory), signals={signal: 1.0})

    def match(self, stored: Memory, match: Match, chars: int = EXCERPT_CHARS) -> Hit:
        """A memory that matched."""
        memory = self._masked(stored)
        text, span = indexed_text(memory), (match.passage.start, match.passage.stop)
        if memory is not stored or self._scope.as_of is not None:
            span = best_passage(text, self._weights)  # The stored span is of another text.
        if memory.because or memory.outcome:
            shown = indexed_text(_reworded(memory, lambda part: self._cut(part, chars)))
        else:
            shown = excerpt(text, span, self._weights, chars)
        signals = {name: round(value, 3) for name, value in match.signals.items() if value}
        return Hit(memory=memory, score=round(match.score, 4), excerpt=shown, signals=signals)

    def _cut(self, text: str, chars: int) -> str:
        return excerpt(text, best_passage(text, self._weights), self._weights, chars)

    def _masked(self, memory: Memory) -> Memory:
        memory = without_withdrawn(memory)
        if not self._scope.policy.mask_secrets:
            return memory
        if memory.id not in self._safe:
            self._safe[memory.id] = _reworded(memory, mask)
        return self._safe[memory.id]


def _reworded(memory: Memory, change: Callable[[str], str]) -> Memory:
    """A memory with its text, reason and outcome changed; itself if that changes nothing."""
    text = change(memory.text)
    because, outcome = (part and change(part) for part in (memory.because, memory.outcome))
    if (text, because, outcome) == (memory.text, memory.because, memory.outcome):
        return memory
    return replace(memory, text=text, because=because, outcome=outcome)
