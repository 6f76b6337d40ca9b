"""Choose what goes into the block, and how much of each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from aforesaid.capture.secrets import mask
from aforesaid.inject import Block
from aforesaid.memory import Hit, Memory
from aforesaid.recall.excerpts import best_passage, excerpt
from aforesaid.recall.passages import indexed_text
from aforesaid.recall.rank import Ranked
from aforesaid.recall.request import Request
from aforesaid.store.scope import Scope

_STANDING_SHARE, _BRIEF_SHARE = 0.5, 0.4
"""The most that each takes of the room that is left when its turn comes."""
_BRIEF_CHARS = 280
_LONG_CHARS, _SHORT_CHARS = 640, 300


class Quoter:
    """Turns memories into hits: secrets masked, long texts cut around the match."""

    def __init__(self, scope: Scope, weights: Mapping[int, float]) -> None:
        self._scope, self._weights = scope, weights

    def whole(self, memory: Memory, signal: str, chars: int | None = None) -> Hit:
        """A memory that is shown for a reason other than matching, from its start."""
        memory = self._masked(memory)
        text = indexed_text(memory)
        shown = excerpt(text, (0, 0), {}, chars) if chars else text
        return Hit(memory=memory, score=0.0, excerpt=shown, signals={signal: 1.0})

    def match(self, stored: Memory, ranked: Ranked, chars: int = _LONG_CHARS) -> Hit:
        """A memory that matched."""
        memory = self._masked(stored)
        text, span = indexed_text(memory), (ranked.passage.start, ranked.passage.stop)
        if memory is not stored or self._scope.as_of is not None:
            span = best_passage(text, self._weights)  # The stored span is of another text.
        if memory.because or memory.outcome:
            shown = indexed_text(_reworded(memory, lambda part: self._cut(part, chars)))
        else:
            shown = excerpt(text, span, self._weights, chars)
        signals = {name: round(value, 3) for name, value in ranked.signals.items() if value}
        return Hit(memory=memory, score=round(ranked.score, 4), excerpt=shown, signals=signals)

    def _cut(self, text: str, chars: int) -> str:
        return excerpt(text, best_passage(text, self._weights), self._weights, chars)

    def _masked(self, memory: Memory) -> Memory:
        return _reworded(memory, mask) if self._scope.policy.mask_secrets else memory


def _reworded(memory: Memory, change: Callable[[str], str]) -> Memory:
    """A memory with its text, reason and outcome changed; itself if that changes nothing."""
    text = change(memory.text)
    because, outcome = (part and change(part) for part in (memory.because, memory.outcome))
    if (text, because, outcome) == (memory.text, memory.because, memory.outcome):
        return memory
    return replace(memory, text=text, because=because, outcome=outcome)


def open_block(request: Request, quoter: Quoter) -> Block:
    """A block with the standing notes and the brief, each within its share."""
    block = Block(request.budget_tokens, request.now.tzinfo, request.limit)
    reserved = block.free_bytes * (1 - _STANDING_SHARE)
    for memory in request.standing:
        hit = quoter.whole(memory, "standing")
        if block.free_bytes - block.cost(hit, "standing") >= reserved:
            block.add(hit, "standing")
    reserved, shown = block.free_bytes * (1 - _BRIEF_SHARE), {h.memory.id for h in block.hits}
    for memory in request.brief:
        hit = quoter.whole(memory, "brief", _BRIEF_CHARS)
        if memory.id not in shown and block.free_bytes - block.cost(hit, "brief") >= reserved:
            block.add(hit, "brief")
    return block


def fill(
    block: Block, quoter: Quoter, ranked: Sequence[Ranked], memories: Mapping[int, Memory]
) -> None:
    """Add the best matches until the budget or the evidence runs out."""
    for position, entry in enumerate(ranked):
        if entry.score < 0.6 * ranked[0].score or block.free_bytes < 60:
            break
        for chars in (_LONG_CHARS, _SHORT_CHARS, 100) if position < 2 else (_SHORT_CHARS,):
            hit = quoter.match(memories[entry.passage.seq], entry, chars)
            if block.add(hit, order=entry.passage.seq):
                break
