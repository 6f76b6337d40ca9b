"""Gather the passages worth ranking, with the raw evidence on each."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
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
    row: int
    """Its position in the pool, and in the arrays of `Meaning`."""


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
        self.named: dict[str, set[int]] = {}
        """The speakers whom the query names, with the terms of their names."""
        self._hidden: Collection[str] = ()
        self._passed_over: set[Passage] = set()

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
        words = [self.rarity.share(candidate.held) for candidate in self.candidates.values()]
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
        people = sum(not is_reply(one.passage) for one in self.candidates.values())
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
        return self._scope.narrowed(**window)

    def _search(self, scope: Scope, share: float) -> bool:
        """Add what the two searches find, and say whether either had more to give."""
        tx, limit, rare = self._tx, int(_FOUND * share), self._rarest()
        results = [tx.finder.by_terms(tx, scope, rare, limit) if rare else []]
        if not self.candidates:
            self._find_names(results[0])
        if meaning := self.meaning:
            results.append(tx.finder.by_vector(tx, scope, meaning.model, meaning.vector, limit))
        self._add(seed for found in results for seed in self._varied(self._in_view(found), share))
        return any(len(found) >= limit for found in results)

    def _find_names(self, found: Iterable[Passage]) -> None:
        speakers = {passage.speaker for passage in found}
        terms = {name: self.weights.keys() & analyser.codes(name) for name in speakers if name}
        self.named = {name: codes for name, codes in terms.items() if codes}
        # Who said it and when have signals of their own, and say nothing of what it was about.
        beside = self.name_terms.union(map(analyser.code, self.query.time_terms))
        if self.meaning and beside and not beside.issuperset(self.weights):
            self.meaning.disregard(beside)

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
        held = [asked.intersection(passage.terms) for passage in fresh.values()]
        for passage, terms in zip(fresh.values(), held, strict=True):
            self.candidates[passage.id] = Candidate(passage, terms, len(self.candidates))
        if self.meaning and fresh:
            stored = vectors.of_passages(self._tx, self.meaning.model, list(fresh))
            self.meaning.add([stored.get(id) for id in fresh], held)

    def _is_secondary(self, passage: Passage) -> bool:
        """Whether it is a reply, or the words of someone other than those whom the query names."""
        return passage.speaker not in self.named if self.named else is_reply(passage)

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
