"""How memories bear on one another: repeats, echoes, and newer word on the same matter."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from math import inf

from aforesaid.engine.index import traits
from aforesaid.engine.recall.pool import Pool
from aforesaid.engine.recall.signals import Ranked
from aforesaid.values.passage import Passage, unpack

_COMPARED = 50
"""How far down the ranking memories are compared with each other."""
_CHECKED_FOR_TIES = 3
_STEP = 0.001
_ECHOED = 0.75
"""The share of a statement's terms that a reply must repeat to be its echo."""
_OWN_WORDS = 3
_SAME_MATTER_WORDS, _SAME_MATTER_COSINE = 0.5, 0.6
_SAME_MATTER_ASKED = 0.75
"""How much of what the old memory shares with the prompt the new one must share too."""
_NEAR_MATTER_COSINE = 0.35
_NEAR_TIE = 1.0


def in_order(pool: Pool, ranked: Sequence[Ranked]) -> list[Ranked]:
    """One entry for each thing said, echoes below their origins, the newer ahead in a near tie."""
    distinct = _without_repeats(ranked)
    head = distinct[:_COMPARED]
    for entry in head[:_CHECKED_FOR_TIES]:
        for newer in updates(pool, entry, head):
            is_as_timely = newer.signal("said_near") >= entry.signal("said_near")
            if is_as_timely and 0 <= entry.score - newer.score < _NEAR_TIE:
                newer.score = entry.score + _STEP
    _lift_origins([entry for entry in head if entry.passage.is_reply], distinct)
    # That the same was asked before says nothing by itself.
    if asked_before := [entry for entry in head if _is_the_prompt(pool, entry.passage)]:
        best = max((entry.score for entry in distinct if entry not in asked_before), default=inf)
        for entry in asked_before:
            entry.score = min(entry.score, best - _STEP)
    return sorted(distinct, key=lambda entry: -entry.score)


def _lift_origins(replies: Sequence[Ranked], ranked: Sequence[Ranked]) -> None:
    """Where a reply says again what was stated before it, put that statement above the reply."""
    statements = [(r, _terms(r.passage.packed_terms)) for r in ranked if _is_statement(r.passage)]
    for reply in replies:
        said = _terms(reply.passage.packed_terms)
        for origin, stated in statements:
            if _repeats(said, stated) and _precedes(origin.passage, reply.passage):
                origin.score = max(origin.score, reply.score + _STEP)
                break


def adds_little(later: Passage, shown: Passage) -> bool:
    """Whether a reply is an echo of something shown, with hardly a word of its own."""
    if not later.is_reply or not _is_statement(shown) or later.traits & traits.COUNTS:
        return False
    said, stated = _terms(later.packed_terms), _terms(shown.packed_terms)
    return len(said - stated) <= _OWN_WORDS and _repeats(said, stated)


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
    """The nearest later word of a change that may concern this memory, though worded otherwise."""
    was, asked = old.passage, pool.candidates[old.passage.id].held
    nearness = {
        entry: pool.cosine_between(was.id, entry.passage.id)
        for entry in others
        if entry.passage.traits & traits.CHANGES
        and _may_revise(entry.passage, was)
        and asked & pool.candidates[entry.passage.id].held
    }
    near = [entry for entry, cosine in nearness.items() if cosine >= _NEAR_MATTER_COSINE]
    return sorted(near, key=nearness.__getitem__)[-1:]


def _may_revise(new: Passage, old: Passage) -> bool:
    return (
        _precedes(old, new)
        and new.speaker == old.speaker
        and new.is_reply <= old.is_reply
        and bool(new.traits & traits.STATES or new.traits & traits.CHANGES)
    )


def _repeats(said: frozenset[int], stated: frozenset[int]) -> bool:
    return len(stated) > 1 and len(stated & said) >= _ECHOED * len(stated)


def _precedes(one: Passage, other: Passage) -> bool:
    return (one.said_at, one.seq) < (other.said_at, other.seq)


def _is_the_prompt(pool: Pool, passage: Passage) -> bool:
    only_asks = passage.traits & (traits.ASKS | traits.STATES) == traits.ASKS
    return only_asks and _terms(passage.packed_terms) == pool.weights.keys()


def _is_statement(passage: Passage) -> bool:
    return not passage.is_reply and not passage.traits & traits.ASKS


def _is_same_matter(pool: Pool, old: Passage, new: Passage) -> bool:
    asked, kept = pool.candidates[old.id].held, pool.candidates[new.id].held
    if pool.rarity.share(asked & kept) < _SAME_MATTER_ASKED * pool.rarity.share(asked):
        return False
    before, after = _terms(old.packed_terms), _terms(new.packed_terms)
    enough = max(2, _SAME_MATTER_WORDS * min(len(before), len(after)))
    return (
        len(before & after) >= enough or pool.cosine_between(old.id, new.id) >= _SAME_MATTER_COSINE
    )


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
