"""Choose what goes into the block, and how much of each."""

from collections.abc import Mapping, Sequence

from aforesaid.inject import Block, Section
from aforesaid.memory import Hit, Memory
from aforesaid.recall import relations
from aforesaid.recall.candidates import Pool, is_reply
from aforesaid.recall.quoting import EXCERPT_CHARS, Quoter
from aforesaid.recall.rank import Ranked

_STANDING_SHARE, _BRIEF_SHARE = 0.5, 0.4
"""The most that each takes of the room that is left when its turn comes."""
_BRIEF_CHARS = 280

_FAR_BEHIND = 6.0
"""A memory whose score trails the best by this much is not worth its tokens."""
_LEADERS = 2
"""How many of the best are quoted at length."""
_SHORT_CHARS, _LEAST_CHARS = 270, 100
_MISFITS = 6


def add_standing(block: Block, quoter: Quoter, notes: Sequence[Memory]) -> None:
    """Add standing notes word for word, as many as fit their share."""
    _add_within(block, "standing", _STANDING_SHARE, [quoter.whole(n, "standing") for n in notes])


def add_brief(
    block: Block, quoter: Quoter, memories: Sequence[Memory], matches: Sequence[Ranked]
) -> None:
    """Add where things stood. What leads the matches is left to be quoted around its match."""
    taken = block.ids | {entry.passage.memory_id for entry in matches[:_LEADERS]}
    hits = [quoter.whole(m, "brief", _BRIEF_CHARS) for m in memories if m.id not in taken]
    _add_within(block, "brief", _BRIEF_SHARE, hits)


def _add_within(block: Block, section: Section, share: float, hits: Sequence[Hit]) -> None:
    reserved = block.free_bytes * (1 - share)
    for hit in hits:
        if block.free_bytes - block.cost(hit, section) >= reserved:
            block.add(hit, section)


class Packer:
    """Fills a block with the best matches, until the budget or the evidence runs out."""

    def __init__(
        self, block: Block, quoter: Quoter, pool: Pool, memories: Mapping[int, Memory]
    ) -> None:
        self._block, self._quoter, self._pool, self._memories = block, quoter, pool, memories
        self._shown: dict[int, Ranked] = {}
        self._said: set[str] = set()

    def fill(self, ranked: Sequence[Ranked]) -> None:
        """Add memories in order, each with what must not be missing beside it."""
        misfits = 0
        for position, entry in enumerate(ranked):
            if entry.score < ranked[0].score - _FAR_BEHIND or misfits == _MISFITS:
                break
            if self._is_redundant(entry):
                continue
            # The newest word goes in first, so that an old value never stands alone.
            newer = relations.updates(self._pool, entry, ranked)[:1]
            if not all(self._add(update, _SHORT_CHARS) for update in newer):
                misfits += 1
                continue
            sizes = (EXCERPT_CHARS, _SHORT_CHARS, _LEAST_CHARS)
            if not self._add(entry, *(sizes if position < _LEADERS else sizes[1:2])):
                misfits += 1
            elif position < _LEADERS and (request := _request_of(entry, ranked)):
                self._add(request, _SHORT_CHARS)

    def _is_redundant(self, entry: Ranked) -> bool:
        text = self._memories[entry.passage.seq].text
        return entry.passage.seq not in self._shown and (
            (entry.passage.kind == "message" and _plain(text) in self._said)
            or any(relations.adds_little(entry.passage, s.passage) for s in self._shown.values())
        )

    def _add(self, entry: Ranked, *sizes: int) -> bool:
        """Add a memory at the first of these lengths that fits, unless it is there already."""
        seq = entry.passage.seq
        if entry.passage.memory_id in self._block.ids:
            return True
        memory = self._memories[seq]
        hits = (self._quoter.match(memory, entry, chars) for chars in sizes)
        if not any(self._block.add(hit, order=seq) for hit in hits):
            return False
        self._shown[seq] = entry
        self._said.add(_plain(memory.text))
        return True


def _request_of(entry: Ranked, ranked: Sequence[Ranked]) -> Ranked | None:
    """The message that a reply answers."""
    reply = entry.passage
    if not is_reply(reply) or reply.place is None:
        return None
    before = (reply.thread, reply.place - 1)
    return next((r for r in ranked if (r.passage.thread, r.passage.place) == before), None)


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
