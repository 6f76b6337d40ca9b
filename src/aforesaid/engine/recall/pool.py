"""The passages under consideration for a query, with the raw evidence on each."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from aforesaid.engine.index import analyser
from aforesaid.engine.recall.query import Query, Rarity
from aforesaid.engine.recall.reading import Reading
from aforesaid.engine.recall.weights import Mode
from aforesaid.store import vectors
from aforesaid.store.database import Transaction
from aforesaid.values.passage import Passage, unpack

if TYPE_CHECKING:
    from aforesaid.engine.recall.meaning import Meaning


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


class Pool:
    """The candidates for one query."""

    def __init__(self, query: Query, rarity: Rarity, reading: Reading | None) -> None:
        self.query, self.rarity, self.reading = query, rarity, reading
        self.weights = rarity.weights
        self.candidates: dict[int, Candidate] = {}
        self.named: dict[str, set[int]] = {}
        """The speakers whom the query names, with the terms of their names."""
        self.passed_over: set[Passage] = set()
        """What a search found, but the model can see already."""
        self.recent_turns: list[tuple[int, int]] = []
        """For a task, the latest turns of other sessions, newest first."""

    @cached_property
    def meaning(self) -> "Meaning | None":
        """The comparison by vectors, if any. Set `named` first; this waits for the model."""
        if self.reading is None:
            return None
        from aforesaid.engine.recall.meaning import Meaning

        # Who said it and when have signals of their own, and say nothing of what it was about.
        beside = self.name_terms.union(map(analyser.code, self.query.time_terms))
        ignored = set() if beside.issuperset(self.weights) else beside
        return Meaning(self.reading.embedding(), self.reading.embedder.gain, self.rarity, ignored)

    @cached_property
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

    def best_of_each(self) -> list[tuple[float, Candidate]]:
        """For each memory, the passage that stands for it, and how well that matches by itself."""
        best: dict[int, tuple[float, Candidate]] = {}
        for match, candidate in zip(self._matches, self.candidates.values(), strict=True):
            seq = candidate.passage.seq
            if seq not in best or match > best[seq][0]:
                best[seq] = match, candidate
        return list(best.values())

    def best_of(self, candidates: Iterable[Candidate]) -> Candidate:
        """The one of these that matches best."""
        return max(candidates, key=lambda one: self._matches[one.row])

    def uses(self) -> Counter[int]:
        """How many passages hold each of the query's terms, if any but those passed over do."""
        hidden = Counter(code for passage in self.passed_over for code in set(passage.terms))
        return Counter(self.rarity.counts) - hidden

    def add(self, tx: Transaction, found: Iterable[Passage]) -> None:
        """Take in those that are new, and compare them with the query."""
        fresh = {passage.id: passage for passage in found if passage.id not in self.candidates}
        asked = frozenset(self.weights)
        vars(self).pop("_matches", None)
        held = [asked.intersection(unpack(passage.packed_terms)) for passage in fresh.values()]
        words = {terms: self.rarity.share(terms) for terms in set(held)}
        for passage, terms in zip(fresh.values(), held, strict=True):
            row = len(self.candidates)
            self.candidates[passage.id] = Candidate(passage, terms, words[terms], row)
        if self.reading and fresh:
            # Read first, since the model may still be at work on the query.
            stored = vectors.of_passages(tx, self.reading.model, list(fresh))
            assert self.meaning
            self.meaning.add(*stored, held)

    @cached_property
    def _matches(self) -> list[float]:
        words = [candidate.words for candidate in self.candidates.values()]
        if self.meaning is None:
            return words
        return [0.15 * w + m for w, m in zip(words, self.meaning.matches(), strict=True)]
