"""How memories bear on one another: repeats, echoes, and newer word on the same matter."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from aforesaid.recall import traits
from aforesaid.recall.candidates import Pool, is_reply
from aforesaid.recall.rank import Ranked
from aforesaid.store.passages import Passage, unpack

_COMPARED = 50
"""How far down the ranking memories are compared with each other."""
_STEP = 0.001
_ECHOED = 0.75
"""The share of a statement's terms that a reply must repeat to be its echo."""
_SAME_MATTER_WORDS, _SAME_MATTER_COSINE = 0.5, 0.6
_NEAR_MATTER_COSINE = 0.35
_NEAR_TIE = 1.0


def in_order(pool: Pool, ranked: Sequence[Ranked]) -> list[Ranked]:
    """One entry for each thing said, echoes below their origins, the newer ahead in a near tie."""
    distinct = _without_repeats(ranked)
    head = distinct[:_COMPARED]
    origins = [entry for entry in distinct if _is_statement(entry.passage)]
    for reply in (entry for entry in head if is_reply(entry.passage)):
        echoed = [origin for origin in origins if is_echo(reply.passage, origin.passage)]
        if echoed:
            origin = max(echoed, key=lambda entry: entry.score)
            origin.score = max(origin.score, reply.score + _STEP)
    for entry in head[:3]:
        for newer in updates(pool, entry, head):
            if 0 <= entry.score - newer.score < _NEAR_TIE:
                newer.score = entry.score + _STEP
    return sorted(distinct, key=lambda entry: -entry.score)


def is_echo(reply: Passage, origin: Passage) -> bool:
    """Whether a reply says again what a person or a note stated in an earlier turn."""
    if not is_reply(reply) or not _is_statement(origin):
        return False
    if (origin.said_at, origin.seq) > (reply.said_at, reply.seq):
        return False
    stated = _terms(origin.packed_terms)
    return len(stated) > 1 and len(stated & _terms(reply.packed_terms)) >= _ECHOED * len(stated)


def adds_little(later: Passage, shown: Passage) -> bool:
    """Whether a reply is an echo of something shown, with hardly a word of its own."""
    own = _terms(later.packed_terms) - _terms(shown.packed_terms)
    return len(own) <= 3 and not later.traits & traits.COUNTS and is_echo(later, shown)


def updates(pool: Pool, old: Ranked, others: Sequence[Ranked]) -> list[Ranked]:
    """Later statements on the same matter, which may have changed it; the newest first."""
    was = old.passage
    found = [
        entry
        for entry in others
        if _may_revise(entry.passage, was) and _is_same_matter(pool, was, entry.passage)
    ]
    return sorted(found, key=lambda entry: (-entry.passage.said_at, -entry.passage.seq))


def announcement(pool: Pool, old: Ranked, others: Sequence[Ranked]) -> list[Ranked]:
    """The best later word of a change that may concern this memory, though worded otherwise."""
    was, asked = old.passage, pool.candidates[old.passage.id].held
    return [
        entry
        for entry in others
        if entry.passage.traits & traits.CHANGES
        and _may_revise(entry.passage, was)
        and asked & pool.candidates[entry.passage.id].held
        and pool.cosine_between(was.id, entry.passage.id) >= _NEAR_MATTER_COSINE
    ][:1]


def _may_revise(new: Passage, old: Passage) -> bool:
    return (
        (new.said_at, new.seq) > (old.said_at, old.seq)
        and new.speaker == old.speaker
        and is_reply(new) <= is_reply(old)
        and bool(new.traits & traits.STATES or new.traits & traits.CHANGES)
    )


def _is_statement(passage: Passage) -> bool:
    return not is_reply(passage) and not passage.traits & traits.ASKS


def _is_same_matter(pool: Pool, old: Passage, new: Passage) -> bool:
    asked = pool.candidates[old.id].held
    kept = pool.rarity.share(asked & pool.candidates[new.id].held)
    if kept < 0.75 * pool.rarity.share(asked):
        return False
    before, after = _terms(old.packed_terms), _terms(new.packed_terms)
    if len(before & after) >= max(2, _SAME_MATTER_WORDS * min(len(before), len(after))):
        return True
    return pool.cosine_between(old.id, new.id) >= _SAME_MATTER_COSINE


def _without_repeats(ranked: Sequence[Ranked]) -> list[Ranked]:
    """Of memories that say exactly the same, the newest, with the best score among them."""
    kept: dict[tuple[int, bytes], Ranked] = {}
    for entry in ranked:
        key = (entry.passage.mark, entry.passage.packed_terms)
        best = kept.setdefault(key, entry)
        if entry.passage.said_at > best.passage.said_at:
            kept[key] = replace(entry, score=best.score)
    return list(kept.values())


@lru_cache(maxsize=1024)
def _terms(packed: bytes) -> frozenset[int]:
    return frozenset(unpack(packed))
