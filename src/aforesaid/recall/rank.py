"""Score each candidate memory by a weighted sum of its signals."""

from collections.abc import Collection
from dataclasses import dataclass
from operator import mul

from aforesaid.recall.candidates import Candidate, Pool
from aforesaid.recall.signals import Columns, signals_of
from aforesaid.recall.weights import RANKING
from aforesaid.store.passages import Passage

_WIDENED, _WIDENED_REPLIES = 55, 15
"""How far down the seeds a message brings its neighbours along, and how far a reply does."""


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


def rank(pool: Pool, at_least: int = 0, hidden: Collection[str] = ()) -> list[Ranked]:
    """Fill the pool and return its memories, best first."""
    pool.seed(at_least, hidden)
    if not pool.candidates:
        return []
    leading = [one.passage for _, one in sorted(_best_passages(pool), key=lambda best: -best[0])]
    leading = leading[:_WIDENED_REPLIES] + [p for p in leading[:_WIDENED] if not p.is_reply]
    pool.widen({passage.seq for passage in leading})
    matches, messages = zip(*_best_passages(pool), strict=True)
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


def _best_passages(pool: Pool) -> Collection[tuple[float, Candidate]]:
    """For each memory, the passage that stands for it, and how well that matches by itself."""
    best: dict[int, tuple[float, Candidate]] = {}
    for match, candidate in zip(pool.matches(), pool.candidates.values(), strict=True):
        seq = candidate.passage.seq
        if seq not in best or match > best[seq][0]:
            best[seq] = match, candidate
    return best.values()
