"""Score each candidate memory by a weighted sum of its signals."""

from collections.abc import Collection
from dataclasses import dataclass
from operator import mul

from aforesaid.engine.recall.pool import Pool
from aforesaid.engine.recall.signals import Columns, signals_of
from aforesaid.engine.recall.weights import RANKING
from aforesaid.values.passage import Passage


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
