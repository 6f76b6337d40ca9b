"""Gather the passages worth ranking, with the raw evidence on each."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import cached_property
from typing import TYPE_CHECKING

from aforesaid.moments import to_micros
from aforesaid.recall import analyser
from aforesaid.recall.periods import Period
from aforesaid.recall.query import Query, Rarity
from aforesaid.recall.reading import Reading
from aforesaid.recall.weights import Mode
from aforesaid.store import passages, vectors
from aforesaid.store.database import Transaction
from aforesaid.store.passages import Passage, unpack
from aforesaid.store.scope import Scope

if TYPE_CHECKING:
    from aforesaid.recall.meaning import Meaning

_FOUND = 120
"""How many passages each search returns, before repeats are dropped."""
_SEEDS = 60
_REPLY_SEEDS = 20
_TASTES = 40
_COPIES = 3
_POSTINGS = 3000
"""The most postings that a search reads; the commonest terms go first."""
_MAX_TERMS = 24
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
    words: float
    """How much of the query they make up."""
    row: int
    """Its position in the pool, and in the arrays of `Meaning`."""


def _rarity_of(tx: Transaction, scope: Scope, query: Query) -> Rarity:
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
        self, tx: Transaction, scope: Scope, query: Query, reading: Reading | None
    ) -> None:
        self._tx, self._scope, self._reading = tx, scope, reading
        self.query, self.rarity = query, _rarity_of(tx, scope, query)
        self.weights = self.rarity.weights
        self.candidates: dict[int, Candidate] = {}
        self.named: dict[str, set[int]] = {}
        """The speakers whom the query names, with the terms of their names."""
        self._hidden: Collection[str] = ()
        self._passed_over: set[Passage] = set()

    @cached_property
    def meaning(self) -> "Meaning | None":
        """The comparison by vectors, if there is a model. The first use waits for it."""
        if self._reading is None:
            return None
        from aforesaid.recall.meaning import Meaning

        # Who said it and when have signals of their own, and say nothing of what it was about.
        beside = self.name_terms.union(map(analyser.code, self.query.time_terms))
        ignored = set() if beside.issuperset(self.weights) else beside
        return Meaning(self._reading.embedding(), self._reading.embedder.gain, self.rarity, ignored)

    @property
    def mode(self) -> Mode:
        """The finest evidence that is at hand, which picks the set of weights."""
        if self.meaning is None:
            return "keywords"
        return "tokens" if self.meaning.has_tokens else "vectors"

    @property
    def name_terms(self) -> set[int]:
        """The query's terms that only say whose words are wanted."""
        return set().union(*self.named.values())

    def cosine_between(self, one: int, other: int) -> float:
        """How alike two candidate passages are; 0 if either has no vector."""
        rows = self.candidates[one].row, self.candidates[other].row
        return self.meaning.between(*rows) if self.meaning else 0.0

    def matches(self) -> list[float]:
        """How well each candidate matches by itself."""
        words = [candidate.words for candidate in self.candidates.values()]
        if self.meaning is None:
            return words
        return [0.15 * w + m for w, m in zip(words, self.meaning.matches(), strict=True)]

    def uses(self) -> Counter[int]:
        """How many passages hold each of the query's terms, if any but the hidden ones do."""
        hidden = Counter(code for passage in self._passed_over for code in set(passage.terms))
        return Counter(self.rarity.counts) - hidden

    def seed(self, at_least: int, hidden: Collection[str]) -> None:
        """Add the best by keyword and by vector, overall and within the days that are named.

        Memories whose ids are `hidden`, such as the prompt itself, take no room from others.
        """
        scope, self._hidden = self._scope, hidden
        is_full = self._search(scope, max(1.0, at_least / _REPLY_SEEDS))
        people = sum(not one.passage.is_reply for one in self.candidates.values())
        if is_full and people < _REPLY_SEEDS and not {"origin", "role"} & scope.filters.keys():
            # Replies have crowded out what people said, which may be where it all came from.
            self._search(scope.narrowed(origin="person"), 0.5)
        if "advice" in self.query.cues and self.meaning:
            # A taste seldom resembles the request that it bears on, so no search would find it.
            self._add(self._in_view(passages.tastes(self._tx, scope, _TASTES)))
        for period in self.query.periods[:2]:
            self._search(self._during(period, _TOLD_WITHIN), 0.5)
            if self.meaning is None:  # "What did we do yesterday?" shares no word with its answer.
                self._add(passages.latest(self._tx, self._during(period), _REPLY_SEEDS))

    def widen(self, seqs: Collection[int]) -> None:
        """Add the messages around these."""
        near = passages.around(
            self._tx,
            self._scope,
            seqs,
            reach=_REACH,
            within_chars=_NEIGHBOUR_CHARS,
            known=self.candidates,
        )
        self._add(near)

    def _during(self, period: Period, longer: timedelta = timedelta()) -> Scope:
        zone, filters = self.query.now.tzinfo, self._scope.filters
        since = to_micros(datetime.combine(period.first, time(), zone))
        until = to_micros(datetime.combine(period.last, time.max, zone) + longer)
        window = {
            "since": max(since, filters.get("since", since)),
            "until": min(until, filters.get("until", until)),
        }
        return self._scope.narrowed(**window)

    def _search(self, scope: Scope, share: float) -> bool:
        """Add what the two searches find, and say whether either had more to give."""
        tx, limit, rare = self._tx, int(_FOUND * share), self._rarest()
        by_terms = tx.finder.by_terms(tx, scope, rare, limit) if rare else []
        if not self.candidates:
            self._find_names(by_terms)
        self._add(self._varied(self._in_view(by_terms), share))
        by_vector = []
        if self._reading and (meaning := self.meaning):
            by_vector = tx.finder.by_vector(tx, scope, self._reading.model, meaning.vector, limit)
            self._add(self._varied(self._in_view(by_vector), share))
        return max(len(by_terms), len(by_vector)) >= limit

    def _find_names(self, found: Iterable[Passage]) -> None:
        speakers = {passage.speaker for passage in found}
        terms = {name: self.weights.keys() & analyser.codes(name) for name in speakers if name}
        self.named = {name: codes for name, codes in terms.items() if codes}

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

    def _add(self, found: Iterable[Passage]) -> None:
        fresh = {passage.id: passage for passage in found if passage.id not in self.candidates}
        asked = frozenset(self.weights)
        held = [asked.intersection(unpack(passage.packed_terms)) for passage in fresh.values()]
        words = {terms: self.rarity.share(terms) for terms in set(held)}
        for row, (passage, terms) in enumerate(
            zip(fresh.values(), held, strict=True), len(self.candidates)
        ):
            self.candidates[passage.id] = Candidate(passage, terms, words[terms], row)
        if self._reading and fresh:
            # Read first, since the model may still be at work on the query.
            stored = vectors.of_passages(self._tx, self._reading.model, list(fresh))
            assert self.meaning
            self.meaning.add(*stored, held)

    def _is_secondary(self, passage: Passage) -> bool:
        """Whether it is a reply, or the words of someone other than those whom the query names."""
        return passage.speaker not in self.named if self.named else passage.is_reply

    def _varied(self, found: Sequence[Passage], share: float) -> list[Passage]:
        """The first few of each sort, so that neither repeats nor replies crowd the rest out."""
        room = {True: _REPLY_SEEDS * share, False: _SEEDS * share}
        copies: Counter[tuple[bool, bytes]] = Counter()
        kept = []
        for passage in found:
            sort = self._is_secondary(passage)
            if room[sort] > 0 and copies[sort, passage.packed_terms] < _COPIES:
                copies[sort, passage.packed_terms] += 1
                room[sort] -= 1
                kept.append(passage)
        return kept
