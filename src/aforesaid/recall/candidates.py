"""Gather the passages worth ranking, with the raw evidence on each."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from typing import TYPE_CHECKING

from aforesaid.moments import to_micros
from aforesaid.recall import analyser
from aforesaid.recall.periods import Period
from aforesaid.recall.query import Query, Rarity
from aforesaid.recall.weights import Mode
from aforesaid.store import passages, vectors
from aforesaid.store.database import Transaction
from aforesaid.store.passages import Passage
from aforesaid.store.scope import Scope

if TYPE_CHECKING:
    from aforesaid.recall.meaning import Likeness, Meaning

_FOUND = 200
"""How many passages each search returns, before repeats are dropped."""
_SEEDS = 60
_REPLY_SEEDS = 20
_COPIES = 3
_POSTINGS = 4000
"""The most postings that a search reads; the commonest terms go first."""
_MAX_TERMS = 24
_SAMPLE = 96
_REACH = 2
_NEIGHBOUR_CHARS = 400
_TOLD_WITHIN = timedelta(days=7)
"""People tell of an event in the days after it."""


@dataclass(slots=True)
class Candidate:
    """A passage and how it matches the query."""

    passage: Passage
    held: frozenset[int]
    """Those of the query's terms that it holds."""
    likeness: "Likeness | None"
    """None in a search by keywords alone."""


def is_reply(passage: Passage) -> bool:
    """Whether an assistant said it, as against a person or a named party to a chat."""
    return passage.kind == "message" and passage.origin == "model" and not passage.speaker


def rarity_of(tx: Transaction, scope: Scope, query: Query) -> Rarity:
    """The counts of the query's terms."""
    totals = passages.totals(tx, scope.partition)
    stress = {analyser.code(term): stress for term, stress in query.terms.items()}
    return Rarity(
        passages=totals.passages,
        mean_terms=totals.terms / max(totals.passages, 1),
        counts=passages.term_counts(tx, scope.partition, list(stress)),
        stress=stress,
    )


class Pool:
    """The candidates for one query, read within one transaction."""

    def __init__(
        self, tx: Transaction, scope: Scope, query: Query, rarity: Rarity, meaning: "Meaning | None"
    ) -> None:
        self._tx, self._scope = tx, scope
        self.query, self.rarity, self.meaning = query, rarity, meaning
        self.weights = rarity.weights
        self.candidates: dict[int, Candidate] = {}
        self._vectors: dict[int, bytes] = {}
        self._hidden: Collection[str] = ()
        self._passed_over: set[Passage] = set()
        if meaning:
            meaning.set_background(vectors.sample(tx, scope.partition, meaning.model, _SAMPLE))

    @property
    def mode(self) -> Mode:
        """The finest evidence that is at hand, which picks the set of weights."""
        if self.meaning is None:
            return "keywords"
        return "tokens" if self.meaning.has_tokens else "vectors"

    def named_speakers(self) -> dict[str, set[int]]:
        """The speakers whom the query names, with the terms of their names."""
        speakers = {candidate.passage.speaker for candidate in self.candidates.values()}
        terms = {name: self.weights.keys() & analyser.codes(name) for name in speakers if name}
        return {name: codes for name, codes in terms.items() if codes}

    def cosine_between(self, one: int, other: int) -> float:
        """How alike two candidate passages are; 0 if either has no vector."""
        return self.meaning.between(one, other) if self.meaning else 0.0

    def known_terms(self) -> list[int]:
        """The query's terms that occur in some memory, other than the hidden ones."""
        hidden = Counter(code for passage in self._passed_over for code in set(passage.terms))
        return [code for code, count in self.rarity.counts.items() if count > hidden[code]]

    def seed(self, at_least: int, hidden: Collection[str]) -> None:
        """Add the best by keyword and by vector, overall and within the days that are named.

        Memories whose ids are `hidden`, such as the prompt itself, take no room from others.
        """
        scope, self._hidden = self._scope, hidden
        is_full = self._search(scope, max(1.0, at_least / _REPLY_SEEDS))
        people = sum(not is_reply(candidate.passage) for candidate in self.candidates.values())
        if is_full and people < _REPLY_SEEDS and not {"origin", "role"} & scope.filters.keys():
            # Replies have crowded out what people said, which may be where it all came from.
            self._search(replace(scope, filters={**scope.filters, "origin": "person"}), 0.5)
        for period in self.query.periods[:2]:
            self._search(self._during(period, _TOLD_WITHIN), 0.5)
            if self.meaning is None:  # "What did we do yesterday?" shares no word with its answer.
                self._add(passages.latest(self._tx, self._during(period), _REPLY_SEEDS))

    def widen(self, seqs: Sequence[int]) -> None:
        """Add the messages around these."""
        self._add(
            passages.around(
                self._tx, self._scope, seqs, reach=_REACH, within_chars=_NEIGHBOUR_CHARS
            )
        )

    def _during(self, period: Period, longer: timedelta = timedelta()) -> Scope:
        zone, filters = self.query.now.tzinfo, self._scope.filters
        since = to_micros(datetime.combine(period.first, time(), zone))
        until = to_micros(datetime.combine(period.last, time.max, zone) + longer)
        window = {
            "since": max(since, filters.get("since", since)),
            "until": min(until, filters.get("until", until)),
        }
        return replace(self._scope, filters={**filters, **window})

    def _search(self, scope: Scope, share: float) -> bool:
        """Add what the two searches find, and say whether either had more to give."""
        tx, limit, seeds, most = self._tx, int(_FOUND * share), [], 0
        if rare := self._rarest():
            found = passages.by_id(tx, scope, tx.finder.by_terms(tx, scope, rare, limit))
            seeds, most = _varied(self._in_view(found), share), len(found)
        if meaning := self.meaning:
            ids = tx.finder.by_vector(tx, scope, meaning.model, meaning.vector, limit)
            ids = meaning.nearest_first(self._vectors_of(meaning, ids))
            seeds += _varied(self._in_view(passages.by_id(tx, scope, ids)), share)
            most = max(most, len(ids))
        self._add(seeds)
        return most >= limit

    def _in_view(self, found: Sequence[Passage]) -> list[Passage]:
        self._passed_over.update(p for p in found if p.memory_id in self._hidden)
        return [passage for passage in found if passage.memory_id not in self._hidden]

    def _rarest(self) -> dict[int, float]:
        counts, rare, postings = self.rarity.counts, dict[int, float](), 0
        for code in sorted(counts, key=lambda code: -self.weights[code])[:_MAX_TERMS]:
            if not rare or postings + counts[code] <= _POSTINGS:
                rare[code] = self.weights[code]
                postings += counts[code]
        return rare

    def _vectors_of(self, meaning: "Meaning", ids: Collection[int]) -> dict[int, bytes]:
        missing = [id for id in ids if id not in self._vectors]
        self._vectors |= vectors.vectors(self._tx, meaning.model, missing)
        return {id: self._vectors[id] for id in ids if id in self._vectors}

    def _add(self, found: Iterable[Passage]) -> None:
        fresh = {passage.id: passage for passage in found if passage.id not in self.candidates}
        asked = frozenset(self.weights)
        held = {id: asked.intersection(passage.terms) for id, passage in fresh.items()}
        likeness = {}
        if meaning := self.meaning:
            signs = vectors.signs(self._tx, meaning.model, list(fresh))
            likeness = meaning.compare(held, self._vectors_of(meaning, fresh), signs)
        for id, passage in fresh.items():
            self.candidates[id] = Candidate(passage, held[id], likeness.get(id))


def _varied(found: Sequence[Passage], share: float) -> list[Passage]:
    """The first few of each sort, so that neither repeats nor long replies crowd the rest out."""
    room = {True: _REPLY_SEEDS * share, False: _SEEDS * share}
    copies: Counter[tuple[bool, bytes]] = Counter()
    kept = []
    for passage in found:
        sort = is_reply(passage)
        copies[sort, passage.packed_terms] += 1
        if copies[sort, passage.packed_terms] <= _COPIES and room[sort] > 0:
            room[sort] -= 1
            kept.append(passage)
    return kept
