"""Gather the passages worth ranking, with the raw evidence on each."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from typing import TYPE_CHECKING

from aforesaid.moments import to_micros
from aforesaid.recall import analyser
from aforesaid.recall.query import Query, Rarity
from aforesaid.store import passages, vectors
from aforesaid.store.database import Transaction
from aforesaid.store.passages import Passage
from aforesaid.store.scope import Scope

if TYPE_CHECKING:
    from aforesaid.recall.meaning import Meaning

_FOUND = 160
"""How many passages each search returns, before repeats are dropped."""
_SEEDS = 40
_REPLY_SEEDS = 15
_POSTINGS = 6000
"""The most postings that a search reads; the commonest terms go first."""
_MAX_TERMS = 24
_REACH = 2
_NEIGHBOUR_CHARS = 400
_TOLD_WITHIN = timedelta(days=7)
"""People tell of an event in the days after it."""


@dataclass(slots=True)
class Candidate:
    """A passage and how it matches the query. What needs a vector is None without one."""

    passage: Passage
    matched: dict[int, int]
    """How often it holds each of the query's terms, for those that it holds."""
    cosine: float | None = None
    tokens: Sequence[float] | None = None


def is_reply(passage: Passage) -> bool:
    """Whether an assistant said it, as against a person or a named party to a chat."""
    return passage.kind == "message" and passage.origin == "model" and not passage.speaker


def rarity_of(tx: Transaction, scope: Scope, query: Query) -> Rarity:
    """The counts of the query's terms."""
    totals = passages.totals(tx, scope.partition)
    return Rarity(
        passages=totals.passages,
        mean_terms=totals.terms / max(totals.passages, 1),
        counts=passages.term_counts(tx, scope.partition, [analyser.code(t) for t in query.terms]),
    )


class Pool:
    """The candidates for one query, read within one transaction."""

    def __init__(
        self, tx: Transaction, scope: Scope, query: Query, rarity: Rarity, meaning: "Meaning | None"
    ) -> None:
        self._tx, self._scope = tx, scope
        self.query, self.rarity, self.meaning = query, rarity, meaning
        self.weights = {
            (code := analyser.code(term)): stress * rarity.of(code)
            for term, stress in query.terms.items()
        }
        self.candidates: dict[int, Candidate] = {}
        self._cosines: dict[int, float] = {}

    def seed(self, at_least: int) -> None:
        """Add the best by keyword and by vector, overall and within the days that are named."""
        self._search(self._scope, max(1.0, at_least / _SEEDS))
        for period in self.query.periods[:2]:
            zone, filters = self.query.now.tzinfo, self._scope.filters
            since = to_micros(datetime.combine(period.first, time(), zone))
            until = to_micros(datetime.combine(period.last, time.max, zone) + _TOLD_WITHIN)
            window = {
                "since": max(since, filters.get("since", since)),
                "until": min(until, filters.get("until", until)),
            }
            self._search(replace(self._scope, filters={**filters, **window}), 0.5)

    def widen(self, seqs: Sequence[int]) -> None:
        """Add the messages around these."""
        self._add(
            passages.around(
                self._tx, self._scope, seqs, reach=_REACH, within_chars=_NEIGHBOUR_CHARS
            )
        )

    def _search(self, scope: Scope, share: float) -> None:
        tx, limit, seeds = self._tx, int(_FOUND * share), []
        if rare := self._rarest():
            found = passages.by_id(tx, scope, tx.finder.by_terms(tx, scope, rare, limit))
            seeds += _varied(found, share)
        if meaning := self.meaning:
            ids = tx.finder.by_vector(tx, scope, meaning.model, meaning.vector, limit)
            self._measure(meaning, ids)
            ids.sort(key=lambda id: -self._cosines.get(id, 0))
            seeds += _varied(passages.by_id(tx, scope, ids), share)
        self._add(seeds)

    def _rarest(self) -> dict[int, float]:
        counts, rare, postings = self.rarity.counts, dict[int, float](), 0
        for code in sorted(counts, key=lambda code: -self.weights[code])[:_MAX_TERMS]:
            if not rare or postings + counts[code] <= _POSTINGS:
                rare[code] = self.weights[code]
                postings += counts[code]
        return rare

    def _measure(self, meaning: "Meaning", ids: Iterable[int]) -> None:
        missing = [id for id in ids if id not in self._cosines]
        self._cosines |= meaning.cosines(vectors.vectors(self._tx, meaning.model, missing))

    def _add(self, found: Iterable[Passage]) -> None:
        fresh = {passage.id: passage for passage in found if passage.id not in self.candidates}
        tokens = {}
        if meaning := self.meaning:
            self._measure(meaning, fresh)
            tokens = meaning.token_matches(vectors.signs(self._tx, meaning.model, list(fresh)))
        for id, passage in fresh.items():
            terms = passage.terms
            matched = {code: terms.count(code) for code in self.weights.keys() & terms}
            self.candidates[id] = Candidate(passage, matched, self._cosines.get(id), tokens.get(id))


def _varied(found: Sequence[Passage], share: float) -> list[Passage]:
    """The first few of each sort, so that neither repeats nor long replies crowd the rest out."""
    room = {True: _REPLY_SEEDS * share, False: _SEEDS * share}
    copies: Counter[bytes] = Counter()
    kept = []
    for passage in found:
        copies[passage.packed_terms] += 1
        if copies[passage.packed_terms] <= 3 and room[is_reply(passage)] > 0:
            room[is_reply(passage)] -= 1
            kept.append(passage)
    return kept
