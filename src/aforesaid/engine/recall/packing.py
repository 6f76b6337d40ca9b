"""Choose what goes into the block, and how much of each."""

import math
from collections.abc import Mapping, Sequence

from aforesaid.engine.inject import Block, Section
from aforesaid.engine.recall import relations
from aforesaid.engine.recall.excerpts import ELLIPSIS
from aforesaid.engine.recall.pool import Pool
from aforesaid.engine.recall.quoting import EXCERPT_CHARS, Quoter
from aforesaid.engine.recall.rank import Ranked
from aforesaid.engine.recall.request import Request
from aforesaid.values.memory import Hit, Memory

_STANDING_SHARE, _BRIEF_SHARE = 0.5, 0.6
"""The most that each takes of the room that is left when its turn comes."""

_FAR_BEHIND = 7.0
"""A memory whose score trails the best by this much is not worth its tokens."""
_TIES = {
    "words_session": 0.0,
    "focus_session": 0.18,
    "taste_cosine": 0.05,
    "said_near": 0.5,
    "speaks_of_then": 0.0,
}
"""A memory is tied to the prompt if one of these signals is above its floor."""
_LEADERS = 2
"""How many of the best are quoted at length."""
_SHORT_CHARS, _LEAST_CHARS = 270, 100
_MISFITS = 4
_LINE_CHARS = 20
_THRIFT = 1.3
"""How much a short quotation is preferred to a long one of the same score."""


def add_standing(block: Block, quoter: Quoter, request: Request) -> None:
    """Add standing notes word for word, as many as fit their share, and those asked for."""
    for notes, share in ((request.standing, _STANDING_SHARE), (request.asked_for, 1.0)):
        hits = [quoter.whole(note, "standing") for note in notes if note.id not in block.ids]
        _add_within(block, "standing", share, hits)


def add_brief(block: Block, brief: Sequence[Hit], matches: Sequence[Ranked]) -> None:
    """Add where things stood. What leads the matches is left to be quoted around its match."""
    leaders = {entry.passage.memory_id for entry in matches[:_LEADERS]}
    is_cut = {hit.memory.id for hit in brief if ELLIPSIS in hit.excerpt}
    hits = [hit for hit in brief if hit.memory.id not in block.ids | (leaders & is_cut)]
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
        worthy = [entry for entry in ranked if entry is ranked[0] or _is_worthy(entry, ranked[0])]
        for entry in worthy[:_LEADERS]:
            sizes = (EXCERPT_CHARS, _SHORT_CHARS, _LEAST_CHARS)
            if self._add_current(entry, ranked, sizes):
                for change in relations.announcement(self._pool, entry, ranked):
                    self._add_current(change, ranked, sizes)
                for request in _request_of(entry, ranked):
                    self._add_current(request, ranked, (_SHORT_CHARS,))
        for taste in [entry for entry in worthy if entry.signal("says_taste")][:1]:
            self._add_current(taste, ranked, (_SHORT_CHARS,))
        misfits = 0
        for entry in sorted(worthy[_LEADERS:], key=_worth, reverse=True):
            if _chars(entry) <= self._block.free_bytes:
                misfits += not self._add_current(entry, ranked, (_SHORT_CHARS,))
            if misfits == _MISFITS:
                break

    def _add_current(self, entry: Ranked, ranked: Sequence[Ranked], sizes: Sequence[int]) -> bool:
        """Add a memory after the newest word on its matter, so that it never stands alone."""
        if self._is_redundant(entry):
            return True
        newest = relations.updates(self._pool, entry, ranked)[:1]
        return all(self._add(update, *sizes) for update in newest) and self._add(entry, *sizes)

    def _is_redundant(self, entry: Ranked) -> bool:
        text = self._memories[entry.passage.seq].text
        return entry.passage.seq not in self._shown and (
            (not entry.passage.is_note and _plain(text) in self._said)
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


def _is_worthy(entry: Ranked, best: Ranked) -> bool:
    """Whether it is near enough to the best, and has some tie to the prompt beyond its manner."""
    is_tied = any(entry.signal(name) > floor for name, floor in _TIES.items())
    return is_tied and entry.score >= best.score - _FAR_BEHIND


def _worth(entry: Ranked) -> float:
    """The log of a memory's odds for each byte that it takes."""
    return entry.score - _THRIFT * math.log(_chars(entry))


def _chars(entry: Ranked) -> int:
    """About how long its line in the block would be."""
    return min(entry.passage.stop - entry.passage.start, _SHORT_CHARS) + _LINE_CHARS


def _request_of(entry: Ranked, ranked: Sequence[Ranked]) -> list[Ranked]:
    """The message that a reply answers, if this is a reply."""
    reply = entry.passage
    if not reply.is_reply or reply.place is None:
        return []
    before = (reply.thread, reply.place - 1)
    return [other for other in ranked if (other.passage.thread, other.passage.place) == before]


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
