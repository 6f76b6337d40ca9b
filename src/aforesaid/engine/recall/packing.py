"""Choose what goes into the block, and how much of each."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from aforesaid.engine.inject import Block, Section
from aforesaid.engine.recall import intent, relations
from aforesaid.engine.recall.pool import Pool
from aforesaid.engine.recall.quoting import EXCERPT_CHARS, Quoter
from aforesaid.engine.recall.request import Request
from aforesaid.engine.recall.signals import Ranked
from aforesaid.engine.recall.tasks import Turn
from aforesaid.engine.trace import wording
from aforesaid.engine.trace.turns import subject
from aforesaid.values.memory import Hit, Memory
from aforesaid.values.passage import Passage

_STANDING_SHARE, _BRIEF_SHARE = 0.5, 0.6
"""The most that each takes of the room that is left when its turn comes."""

_FAR_BEHIND = 7.0
"""A memory whose score trails the best by this much has a thousandth of its odds."""
_TIES = {"words_session": 0.0, "focus_session": 0.18, "said_near": 0.5, "speaks_of_then": 0.0}
"""A memory is tied to the prompt if one of these signals is above what chance gives."""
_LEADERS = 2
"""How many of the best are quoted at length."""
_SHORT_CHARS, _POINTER_CHARS, _LEAST_CHARS = 270, 200, 100
"""About three sentences, two and one."""
_MISFITS = 4
"""When so many have not fitted, the block is full."""
_LINE_CHARS = 20
"""A quotation's id and speaker."""
_THRIFT = 1.3
"""How much a short quotation is preferred to a long one; the best value on the chat sets."""
_NOD_CHARS = 40
"""An answer this short only acknowledges, so what the person stated is quoted in its place."""
_SURELY_RELATED = 0.55
"""From here on, more than half of the replay's turns are on topic."""
_TURN_CHARS = {True: (240, 900), False: (70, _POINTER_CHARS)}
"""The lengths of a turn's request and answer: in full if it is likelier on topic than not."""


class _TurnMatch(NamedTuple):
    passage: Passage
    score: float
    signals: Mapping[str, float]


def add_standing(block: Block, quoter: Quoter, request: Request) -> None:
    """Add standing notes word for word, as many as fit their share, and those asked for."""
    for notes, share in ((request.standing, _STANDING_SHARE), (request.asked_for, 1.0)):
        hits = [quoter.whole(note, "standing") for note in notes if note.id not in block.ids]
        _add_within(block, "standing", share, hits)


def add_brief(block: Block, brief: Sequence[Hit]) -> None:
    """Add where things stood."""
    _add_within(block, "brief", _BRIEF_SHARE, [h for h in brief if h.memory.id not in block.ids])


def _add_within(block: Block, section: Section, share: float, hits: Sequence[Hit]) -> None:
    reserved = block.free_bytes * (1 - share)
    for hit in hits:
        if block.free_bytes - block.cost(hit, section) >= reserved:
            block.add(hit, section)


def is_kept(memory: Memory) -> bool:
    """Whether it was meant to last: a note, or the reason for refusing a tool call."""
    return memory.kind != "message" or memory.metadata.get("mid_turn") == "refusal"


def quote_turn(
    quoter: Quoter, pool: Pool, turn: Turn, memories: Mapping[int, Memory], visible: Collection[str]
) -> list[tuple[int, Hit]]:
    """A turn's answer after enough of its request to place it, each with its `seq`.

    What nobody answered is quoted only if it states something. An old order could pass for a new.
    """
    kept = [one for one in turn.request if is_kept(memories[one.passage.seq])]
    if turn.answer and not kept and max(o.passage.stop for o in turn.answer) < _NOD_CHARS:
        kept = [one for one in turn.request if _is_statement(memories[one.passage.seq])]
    request_chars, chars = _TURN_CHARS[bool(kept) or turn.related >= _SURELY_RELATED]
    best = pool.best_of(kept or turn.answer or turn.request).passage
    main = memories[best.seq]
    if main.text in visible or not (kept or turn.answer or _is_statement(main)):
        return []
    hits = [(best.seq, quote(quoter, turn, best, main, chars))]
    if turn.answer and turn.request and not kept:
        seq = turn.request[0].passage.seq
        if asked := _placing(quoter, memories[seq], request_chars, turn.score):
            hits.insert(0, (seq, asked))
    return hits


def quote(
    quoter: Quoter, turn: Turn, passage: Passage, memory: Memory, chars: int = _POINTER_CHARS
) -> Hit:
    """One message of a turn, with the turn's score and signals."""
    match = _TurnMatch(passage, turn.score, turn.signals | {"related": turn.related})
    return quoter.match(memory, match, chars)


def _placing(quoter: Quoter, request: Memory, chars: int, score: float) -> Hit | None:
    """Enough of a request to place its answer, if it says what that was about."""
    asked = quoter.whole(request, "request")
    title = wording.title(asked.excerpt, chars)
    if len(subject(title)) < 2 or intent.is_permission(intent.plain(title)):
        return None
    return replace(asked, excerpt=title, score=score)


def add_turns(block: Block, quotations: Sequence[Sequence[tuple[int, Hit]]]) -> None:
    """Add the turns that fit. A request goes in only once its answer has."""
    for hits in quotations:
        for seq, hit in reversed(hits):
            if hit.memory.id in block.ids or not block.add(hit, order=seq):
                break


def _is_statement(memory: Memory) -> bool:
    is_own = memory.origin != "machine" and len(memory.text) <= EXCERPT_CHARS  # Not a paste.
    return is_own and intent.is_statement(intent.plain(memory.text))


class Packer:
    """Fills a block with the best matches, until the budget or the evidence runs out."""

    def __init__(
        self, block: Block, quoter: Quoter, pool: Pool, memories: Mapping[int, Memory]
    ) -> None:
        self._block, self._quoter, self._pool, self._memories = block, quoter, pool, memories
        self._shown: dict[int, Ranked] = {}
        self._said: set[str] = set()

    def fill_in_order(self, ranked: Sequence[Ranked], most: int) -> None:
        """Add the `most` best. The first is quoted at length, with its request and any update."""
        worthy = _worthy(self._quotable(ranked))[:most]
        for entry in worthy[:1]:
            self._add_current(entry, ranked, (EXCERPT_CHARS, _SHORT_CHARS, _LEAST_CHARS))
            for request in _request_of(entry, ranked):
                self._add_request(entry, request)
        for entry in worthy[1:]:
            if not self._is_redundant(entry):
                self._add(entry, _POINTER_CHARS)

    def fill(self, ranked: Sequence[Ranked]) -> None:
        """Add memories by their worth, each with what must not be missing beside it."""
        ranked = self._quotable(ranked)
        worthy = _worthy(ranked)
        for entry in worthy[:_LEADERS]:
            sizes = (EXCERPT_CHARS, _SHORT_CHARS, _LEAST_CHARS)
            if self._add_current(entry, ranked, sizes):
                for change in relations.announcement(self._pool, entry, ranked):
                    self._add_current(change, ranked, sizes)
                for request in _request_of(entry, ranked):
                    self._add_current(request, ranked, (_SHORT_CHARS,))
        for preference in [entry for entry in worthy if entry.signal("preference")][:1]:
            self._add_current(preference, ranked, (_SHORT_CHARS,))
        misfits = 0
        for entry in sorted(worthy[_LEADERS:], key=_worth, reverse=True):
            if _chars(entry) <= self._block.free_bytes:
                misfits += not self._add_current(entry, ranked, (_SHORT_CHARS,))
            if misfits == _MISFITS:
                break

    def _quotable(self, ranked: Sequence[Ranked]) -> Sequence[Ranked]:
        if "past" in self._pool.query.cues:
            return ranked
        return [entry for entry in ranked if not self._is_order(entry)]

    def _add_request(self, answer: Ranked, request: Ranked) -> None:
        seq = request.passage.seq
        memory = self._memories[seq]
        if memory.id in self._block.ids:
            return
        if _is_statement(memory):
            self._add(request, _SHORT_CHARS)
        elif hit := _placing(self._quoter, memory, _LEAST_CHARS, answer.score):
            self._block.add(hit, order=seq)

    def _add_current(self, entry: Ranked, ranked: Sequence[Ranked], sizes: Sequence[int]) -> bool:
        """Add a memory after the newest word on its matter, so that it never stands alone."""
        if self._is_redundant(entry):
            return True
        newest = relations.updates(self._pool, entry, ranked)[:1]
        return all(self._add(update, *sizes) for update in newest) and self._add(entry, *sizes)

    def _is_order(self, entry: Ranked) -> bool:
        """Whether it is an old permission or, at work, an old order, which could pass for new."""
        memory = self._memories[entry.passage.seq]
        is_to_an_agent = memory.role == "user" and not memory.speaker
        text = intent.plain(memory.text[:_LEAST_CHARS])
        is_order = self._is_work_request(memory) and intent.is_order(text)
        return is_to_an_agent and (
            is_order or (intent.is_permission(text) and not intent.asks(text))
        )

    def _is_work_request(self, memory: Memory) -> bool:
        is_prompt = memory.role == "user" and "work" in self._pool.query.cues
        return is_prompt and not (is_kept(memory) or _is_statement(memory))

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
        marks = {"request": 1.0} if self._is_work_request(memory) else {}
        found = (self._quoter.match(memory, entry, chars) for chars in sizes)
        hits = (replace(hit, signals=hit.signals | marks) for hit in found)
        if not any(self._block.add(hit, order=seq) for hit in hits):
            return False
        self._shown[seq] = entry
        self._said.add(_plain(memory.text))
        return True


def _worthy(ranked: Sequence[Ranked]) -> list[Ranked]:
    return [entry for entry in ranked if entry is ranked[0] or _is_worthy(entry, ranked[0])]


def _is_worthy(entry: Ranked, best: Ranked) -> bool:
    """Whether it is near enough to the best, and has some tie to the prompt beyond its manner."""
    is_tied = any(entry.signal(name) > floor for name, floor in _TIES.items())
    return (is_tied or bool(entry.signal("preference"))) and entry.score >= best.score - _FAR_BEHIND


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
