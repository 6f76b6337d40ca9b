"""Score each candidate memory by a weighted sum of its signals."""

from collections.abc import Collection
from dataclasses import dataclass
from operator import mul

from aforesaid.recall.candidates import Candidate, Pool
from aforesaid.recall.signals import Columns, signals_of
from aforesaid.recall.weights import RANKING
from aforesaid.store.passages import Passage

_WIDENED = 30
"""How many of the best messages bring their neighbours along."""


@dataclass(slots=True, eq=False)
class Ranked:
    """A memory, by its passage that matches best."""

    passage: Passage
    score: float
    """The log of its odds against the other candidates, up to a constant."""
    columns: Columns
    row: int

    def signal(self, name: str) -> float:
        """One of its signals; 0 if that does not apply to this query."""
        return self.columns[name][self.row] if name in self.columns else 0.0


def rank(pool: Pool, at_least: int = 0, hidden: Collection[str] = ()) -> list[Ranked]:
    """Fill the pool and return its memories, best first."""
    pool.seed(at_least, hidden)
    if not pool.candidates:
        return []
    pool.widen([entry.passage.seq for entry in _score(pool)[:_WIDENED]])
    return _score(pool)


def _score(pool: Pool) -> list[Ranked]:
    best: dict[int, tuple[float, Candidate]] = {}
    for match, candidate in zip(_matches(pool), pool.candidates.values(), strict=True):
        seq = candidate.passage.seq
        if seq not in best or match > best[seq][0]:
            best[seq] = match, candidate
    matches, messages = zip(*best.values(), strict=True)
    columns = signals_of(pool, messages, matches)
    weights = [RANKING[pool.mode].get(name, 0.0) for name in columns]
    ranked = [
        Ranked(messages[row].passage, sum(map(mul, weights, values)), columns, row)
        for row, values in enumerate(zip(*columns.values(), strict=True))
    ]
    return sorted(ranked, key=lambda r: (-r.score, -r.passage.said_at, r.passage.seq))


def _matches(pool: Pool) -> list[float]:
    """How well each passage matches by itself, which decides the one that stands for a memory."""
    candidates, meaning = pool.candidates.values(), pool.meaning
    matches = [pool.rarity.share(candidate.held) for candidate in candidates]
    if meaning is None:
        return matches
    shares = meaning.token_shares(set().union(*pool.named_speakers().values()))
    return [
        0.15 * words + 0.35 * like.cosine + 0.7 * float(like.tokens @ shares)
        for words, candidate in zip(matches, candidates, strict=True)
        if (like := candidate.likeness)
    ]
