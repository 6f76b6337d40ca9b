"""Gather the passages worth ranking: by keyword, by vector, and from around the best."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime, time, timedelta
from itertools import zip_longest

from aforesaid.engine.index import analyser
from aforesaid.engine.index.periods import Period
from aforesaid.engine.recall.pool import Pool
from aforesaid.engine.recall.query import Query, Rarity
from aforesaid.engine.recall.reading import Reading
from aforesaid.engine.recall.request import Request
from aforesaid.store import passages
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope
from aforesaid.values.moments import to_micros
from aforesaid.values.passage import Passage

_FOUND = 80
"""How many passages each search returns, before repeats are dropped."""
_SEEDS, _REPLY_SEEDS = 45, 15
"""How many of those are kept. Half as many again, and twice the neighbours, found no more."""
_PREFERENCES = 40
"""A request for advice also considers so many of the latest statements of a preference."""
_COPIES = 3
"""Enough of one repeated text for its newest copy to be among them."""
_POSTINGS, _POSTINGS_AT_NEED = 3000, 30_000
"""The most postings that a search reads; the commonest terms go first."""
_MAX_TERMS = 24
"""More than a question has. Of a paste, the rarest are searched for."""
_MOST_HIDDEN = 0.25
"""The share of a search's results that may go to what the model can see already."""
_WIDENED, _WIDENED_REPLIES = 40, 10
"""How far down the seeds a message brings its neighbours along, and how far a reply does."""
_REACH = 2
_NEIGHBOUR_CHARS = 400
"""A turn on each side, and of each message its first passage."""
_RECENT_MESSAGES, _TURNS_FOUND, _TURN_CHARS = 48, 32, 700
"""A pool this large holds nine in ten of what real tasks needed: twice as much added no more."""
_TOLD_WITHIN = timedelta(days=7)
"""People tell of an event in the days after it."""


def for_question(
    tx: Transaction,
    scope: Scope,
    query: Query,
    reading: Reading | None,
    *,
    at_least: int = 0,
    hidden: Collection[str] = (),
) -> Pool:
    """A query's pool. Memories whose ids are `hidden`, such as the prompt, take no room in it."""
    pool = Pool(query, _rarity_of(tx, scope, query), reading)
    search = _Search(tx, scope, pool, hidden)
    search.seed(at_least)
    if pool.candidates:
        search.widen()
    return pool


def for_task(
    tx: Transaction, scope: Scope, query: Query, reading: Reading | None, request: Request
) -> Pool:
    """A task's pool: the session so far, the latest turns, and those like the one or the other."""
    pool = Pool(query, _rarity_of(tx, scope, query), reading)
    _Search(tx, scope, pool, request.own).turns(request.context)
    return pool


def _rarity_of(tx: Transaction, scope: Scope, query: Query) -> Rarity:
    boosts = {analyser.code(term): boost for term, boost in query.terms.items()}
    totals, counts = passages.in_view(tx, scope, list(boosts))
    return Rarity(
        passages=totals.passages,
        mean_terms=totals.terms / max(totals.passages, 1),
        counts=counts,
        boosts=boosts,
    )


class _Search:
    def __init__(self, tx: Transaction, scope: Scope, pool: Pool, hidden: Collection[str]) -> None:
        self._tx, self._scope, self._pool, self._hidden = tx, scope, pool, hidden
        self._met: set[str] = set()
        """The ids of all that a search has returned, repeats included."""

    def seed(self, at_least: int) -> None:
        """Add the best by keyword and by vector, overall and within the days that are named."""
        scope, pool = self._scope, self._pool
        is_full = self._search(scope, max(1.0, at_least / _REPLY_SEEDS))
        people = sum(not one.passage.is_reply for one in pool.candidates.values())
        if is_full and people < _REPLY_SEEDS and not {"origin", "role"} & scope.filters.keys():
            # Replies have crowded out what people said, which may be where it all came from.
            self._search(scope.narrowed(origin="person", without=self._met), 0.5)
        if "advice" in pool.query.cues and pool.meaning:
            # A preference seldom resembles the request that it bears on, so no search finds it.
            self._add(passages.preferences(self._tx, self._unseen(scope), _PREFERENCES))
        for period in pool.query.periods[:2]:
            self._search(self._during(period, _TOLD_WITHIN), 0.5)
            if pool.meaning is None:  # "What did we do yesterday?" shares no word with its answer.
                then = self._unseen(self._during(period))
                self._add(passages.latest(self._tx, then, _REPLY_SEEDS))

    def turns(self, context: Collection[int]) -> None:
        """Add the messages of `context`, and whole turns."""
        tx, scope, pool = self._tx, self._scope, self._pool
        recent = passages.latest(tx, self._unseen(scope), _RECENT_MESSAGES)
        pool.recent_turns = list(dict.fromkeys(passage.turn for passage in recent))
        found = recent[: _RECENT_MESSAGES // 2]
        found += self._in_view(scope, lambda within: self._by_terms(within, _TURNS_FOUND))
        if context:
            self._add(passages.openings(tx, scope.unfiltered(), context, _TURN_CHARS))
        if pool.reading and pool.meaning:
            asked = pool.reading.model, pool.meaning.vector_with_all, _TURNS_FOUND
            found += self._in_view(scope, lambda within: tx.finder.by_vector(tx, within, *asked))
        keys, seqs = {passage.turn for passage in found}, {passage.seq for passage in found}
        near = passages.around(tx, scope, seqs, reach=1, within_chars=_TURN_CHARS, known=())
        self._add(
            [*found, *(p for p in near if p.turn in keys and p.memory_id not in self._hidden)]
        )

    def widen(self) -> None:
        """Add the messages around the best seeds."""
        best = sorted(self._pool.best_of_each(), key=lambda one: -one[0])
        leading = [candidate.passage for _, candidate in best[:_WIDENED]]
        seqs = {p.seq for at, p in enumerate(leading) if at < _WIDENED_REPLIES or not p.is_reply}
        near = passages.around(
            self._tx,
            self._scope,
            seqs,
            reach=_REACH,
            within_chars=_NEIGHBOUR_CHARS,
            known=self._pool.candidates,
        )
        self._add(near)

    def _during(self, period: Period, longer: timedelta = timedelta()) -> Scope:
        zone, filters = self._pool.query.now.tzinfo, self._scope.filters
        since = to_micros(datetime.combine(period.first, time(), zone))
        until = to_micros(datetime.combine(period.last, time.max, zone) + longer)
        window = {
            "since": max(since, filters.get("since", since)),
            "until": min(until, filters.get("until", until)),
        }
        return self._scope.narrowed(**window)

    def _search(self, scope: Scope, share: float) -> bool:
        """Add what the two searches find, and say whether either had more to give."""
        tx, pool, limit = self._tx, self._pool, int(_FOUND * share)
        by_terms = self._in_view(scope, lambda within: self._by_terms(within, limit))
        if not pool.candidates:
            self._find_names(by_terms)
        self._add(self._varied(by_terms, share))
        by_vector = []
        if pool.reading and pool.meaning:
            asked = pool.reading.model, pool.meaning.vector, limit
            by_vector = self._in_view(scope, lambda within: tx.finder.by_vector(tx, within, *asked))
            self._add(self._varied(by_vector, share))
        self._met = self._met | {passage.memory_id for passage in (*by_terms, *by_vector)}
        return max(len(by_terms), len(by_vector)) >= limit * (1 - _MOST_HIDDEN)

    def _by_terms(self, scope: Scope, limit: int) -> list[Passage]:
        tx, rare = self._tx, self._rarest(_POSTINGS)
        found = tx.finder.by_terms(tx, scope, rare, limit) if rare else []
        # The rare terms may all be out of scope, and without a model nothing else would find it.
        if len(found) < _REPLY_SEEDS and not self._pool.reading:
            more = self._rarest(_POSTINGS_AT_NEED)
            return found if more == rare else tx.finder.by_terms(tx, scope, more, limit)
        return found

    def _add(self, found: Iterable[Passage]) -> None:
        self._pool.add(self._tx, found)

    def _find_names(self, found: Iterable[Passage]) -> None:
        asked, speakers = self._pool.weights.keys(), {passage.speaker for passage in found}
        terms = {name: asked & analyser.codes(name) for name in speakers if name}
        self._pool.named = {name: codes for name, codes in terms.items() if codes}

    def _in_view(self, scope: Scope, find: Callable[[Scope], list[Passage]]) -> list[Passage]:
        """What a search finds in the user's partition and in the shared one, by turns."""
        found = zip_longest(*(self._unhidden(each, find) for each in scope.each()))
        return [passage for several in found for passage in several if passage]

    def _unhidden(self, scope: Scope, find: Callable[[Scope], list[Passage]]) -> list[Passage]:
        """What a search finds that is not hidden. If much of it is, it looks again without."""
        found = find(scope)
        hidden = {passage for passage in found if passage.memory_id in self._hidden}
        self._pool.passed_over |= hidden
        if len(hidden) > max(_MOST_HIDDEN * len(found), _REPLY_SEEDS / 2):
            return find(self._unseen(scope))
        return [passage for passage in found if passage.memory_id not in self._hidden]

    def _unseen(self, scope: Scope) -> Scope:
        without = {*self._hidden, *scope.filters.get("without", ())}
        return scope.narrowed(without=without) if without else scope

    def _rarest(self, most_postings: int) -> dict[int, float]:
        counts, weights = self._pool.rarity.counts, self._pool.weights
        rare, postings = dict[int, float](), 0
        for code in sorted(counts, key=lambda code: -weights[code])[:_MAX_TERMS]:
            if not rare or postings + counts[code] <= most_postings:
                rare[code] = weights[code]
                postings += counts[code]
        return rare

    def _is_secondary(self, passage: Passage) -> bool:
        """Whether it is a reply, or the words of someone other than those whom the query names."""
        named = self._pool.named
        return passage.speaker not in named if named else passage.is_reply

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
