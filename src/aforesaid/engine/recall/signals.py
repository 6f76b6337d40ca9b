"""Everything that speaks for or against each candidate, as named columns of numbers."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from operator import mul
from typing import TypeAlias

from aforesaid.engine.index import analyser, traits
from aforesaid.engine.recall.pool import Candidate, Pool
from aforesaid.engine.recall.query import Query
from aforesaid.engine.recall.weights import RANKING
from aforesaid.values.moments import from_micros
from aforesaid.values.passage import Passage

Columns: TypeAlias = dict[str, list[float]]
_Neighbours: TypeAlias = dict[int, list[int]]

_OFFSETS = (-4, -3, -2, -1, 1, 2, 3, 4)
_TOLD_AFTER_DAYS, _TOLD_BEFORE_DAYS = 7, 2
"""People tell of an event in the week after it, or announce it just before."""
_REPORT_CHARS = 120
"""A shorter reply only acknowledges."""

# name: (the passage's trait, the prompt's cue that makes it count)
_TRAITS = {
    "personal": (traits.PERSONAL, None),
    "says_when": (traits.DATED, "when"),
    "preference": (traits.PREFERS, "advice"),
}


@dataclass(slots=True, eq=False)
class Ranked:
    """A memory, by its passage that matches best."""

    passage: Passage
    score: float
    """The log of its odds of being what is asked for, up to a constant."""
    columns: Columns
    row: int

    def signal(self, name: str) -> float:
        """One of its signals; 0 if that does not apply to this query."""
        return self.columns[name][self.row] if name in self.columns else 0.0

    @property
    def signals(self) -> dict[str, float]:
        return {name: column[self.row] for name, column in self.columns.items()}


def rank(pool: Pool) -> list[Ranked]:
    """The pool's memories, best first."""
    if not pool.candidates:
        return []
    matches, messages = zip(*pool.best_of_each(), strict=True)
    columns = signals_of(pool, messages, matches)
    weights = _weights(pool, columns)
    ranked = [
        Ranked(messages[row].passage, sum(map(mul, weights, values)), columns, row)
        for row, values in enumerate(zip(*columns.values(), strict=True))
    ]
    return sorted(ranked, key=lambda r: (-r.score, -r.passage.said_at, r.passage.seq))


def _weights(pool: Pool, names: Collection[str]) -> list[float]:
    # The weights were fitted on English. In other languages the words themselves count for half.
    fitted = RANKING[pool.mode]
    other = fitted if pool.query.is_english else RANKING["keywords"]
    return [(fitted.get(name, 0.0) + other.get(name, 0.0)) / 2 for name in names]


def signals_of(pool: Pool, messages: Sequence[Candidate], matches: Sequence[float]) -> Columns:
    """The signals of messages, each given by its best passage and how well that matches."""
    passages = [message.passage for message in messages]
    sessions = _sessions(passages)
    neighbours = _neighbours(passages, sessions)
    columns = _wording(pool, messages, neighbours, sessions)
    columns |= _conversation(pool.query, passages, matches, neighbours)
    columns |= _manner(pool.query, passages)
    if len(pool.named) == 1:
        columns["speaker"] = [float(passage.speaker in pool.named) for passage in passages]
    columns |= _meaning(pool, messages, neighbours, sessions)
    if "advice" in pool.query.cues and pool.meaning:  # Advice shares few words with its grounds.
        columns["advice_cosine"] = columns["cosine"]
    return columns | _dates(pool.query, passages)


def _neighbours(passages: Sequence[Passage], sessions: Sequence[int]) -> _Neighbours:
    """For each offset, the position of the message that far from each; -1 if it is not here."""
    spots = [(s << 32) + (p.place or 0) for s, p in zip(sessions, passages, strict=True)]
    at = {spot: i for i, spot in enumerate(spots)}.get
    return {offset: [at(spot + offset, -1) for spot in spots] for offset in _OFFSETS}


def _sessions(passages: Sequence[Passage]) -> list[int]:
    """For each message, the position of one that stands for its session. A note stands alone."""
    first: dict[int, int] = {}
    return [i if p.place is None else first.setdefault(p.thread, i) for i, p in enumerate(passages)]


def _wording(
    pool: Pool, messages: Sequence[Candidate], neighbours: _Neighbours, sessions: Sequence[int]
) -> Columns:
    names = pool.name_terms
    weights = {code: weight for code, weight in pool.weights.items() if code not in names}
    total = sum(weights.values()) or 1.0

    @cache
    def share(held: frozenset[int]) -> float:
        return sum(weights.get(code, 0) for code in held) / total

    held = [*(message.held for message in messages), frozenset()]
    in_session = held.copy()
    for session, own in zip(sessions, held, strict=False):
        if not own <= in_session[session]:
            in_session[session] |= own
    words = [share(message.held) for message in messages]
    around = zip(held, *(neighbours[offset] for offset in (-2, -1, 1)), strict=False)
    lengths = [len(m.passage.packed_terms) / 4 / (pool.rarity.mean_terms or 1) for m in messages]
    columns = {
        "words_dense": [w / (0.6 + 0.4 * n) for w, n in zip(words, lengths, strict=True)],
        "words_around": [share(own.union(held[a], held[b], held[c])) for own, a, b, c in around],
        "words_session": [share(in_session[session]) for session in sessions],
    }
    if exact := set(map(analyser.code, pool.query.identifiers)):
        columns["identifier"] = [len(exact & message.held) / len(exact) for message in messages]
    return columns


def _meaning(
    pool: Pool,
    messages: Sequence[Candidate],
    neighbours: _Neighbours,
    sessions: Sequence[int],
) -> Columns:
    if pool.meaning is None:
        return {}
    from aforesaid.engine.recall.similarity import of_messages

    return of_messages(pool.meaning, [message.row for message in messages], neighbours, sessions)


def _conversation(
    query: Query, passages: Sequence[Passage], matches: Sequence[float], neighbours: _Neighbours
) -> Columns:
    """What a message gains from the one before it, and what it is to be an assistant's reply."""
    typical = sorted(matches)[len(matches) // 2]
    lead = [*(match - typical if match > typical else 0.0 for match in matches), 0.0]
    replies = [float(passage.is_reply) for passage in passages]
    asked = [lead[i] * bool(passages[i].traits & traits.ASKS) for i in neighbours[-1]]
    columns = {
        "answers": [value * (1 - reply) for value, reply in zip(asked, replies, strict=True)],
        "replies": [lead[i] * reply for i, reply in zip(neighbours[-1], replies, strict=True)],
        "reply": replies,
    }
    if "work" in query.cues:
        # In work the findings are in the answers and the notes. The prompts are mostly orders.
        columns["report"] = [
            float(p.is_note or (p.is_reply and p.stop > _REPORT_CHARS)) for p in passages
        ]
        columns["reports_on"] = columns.pop("replies")
    elif "reply" in query.cues:
        columns["reply_wanted"] = replies
    elif "self" in query.cues:  # Advice is no evidence about the person who asks.
        columns["reply_about_self"] = replies
    return columns


def _manner(query: Query, passages: Sequence[Passage]) -> Columns:
    # A note is a conclusion that somebody chose to keep, so it counts as a telling message does.
    noted = traits.PERSONAL
    own = [0 if p.is_reply else p.traits | noted * p.is_note for p in passages]
    columns = {
        name: [1.0 if bits & trait else 0.0 for bits in own]
        for name, (trait, cue) in _TRAITS.items()
        if cue is None or cue in query.cues
    }
    return columns | {
        "novelty": [passage.novelty / 100 for passage in passages],
        "opens": [float(not passage.place) for passage in passages],
        "deep": [math.log1p(min(p.start, 3000) / 600) if p.start else 0.0 for p in passages],
    }


def _dates(query: Query, passages: Sequence[Passage]) -> Columns:
    if not query.periods:
        return {}
    named = [(period.first.toordinal(), period.last.toordinal()) for period in query.periods]

    @cache
    def nearness(said_at: int) -> float:
        day = date.toordinal(from_micros(said_at).astimezone(query.now.tzinfo))
        return max(
            math.exp(min(0, (last - day) / _TOLD_AFTER_DAYS, (day - first) / _TOLD_BEFORE_DAYS))
            for first, last in named
        )

    near = [nearness(passage.said_at) for passage in passages]
    return {
        "said_near": near,
        "speaks_of_then": [
            float(
                any(
                    (p.last_day or 0) >= first and (p.first_day or 0) <= last
                    for first, last in named
                )
            )
            for p in passages
        ],
    }
