"""Keyword search in FTS5, and vector search in this process's memory."""

import json
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope

if TYPE_CHECKING:
    from aforesaid.store.sqlite.nearest import VectorCache


class SqliteFinder:
    """A `Finder` for one vault file."""

    def __init__(self) -> None:
        self._cache: VectorCache | None = None

    def by_terms(
        self, tx: Transaction, scope: Scope, weights: Mapping[int, float], limit: int
    ) -> list[int]:
        where, params = scope.where()
        # The limit keeps the subquery apart and in order, so that the join stops early.
        rows = tx.rows(
            f"""SELECT found.id FROM (
                    SELECT postings.rowid AS id, sum(term.value) AS weight
                    FROM json_each(:weights) term CROSS JOIN postings
                    WHERE postings MATCH term.key
                    GROUP BY 1 ORDER BY 2 DESC, 1 DESC LIMIT -1
                ) found CROSS JOIN passages p CROSS JOIN memories m
                WHERE p.id = found.id AND m.seq = p.seq AND {where} LIMIT :limit""",
            weights=json.dumps({_token(scope.partition, t): w for t, w in weights.items()}),
            limit=limit,
            **params,
        )
        return [id for (id,) in rows]

    def by_vector(
        self, tx: Transaction, scope: Scope, model: int, vector: bytes, limit: int
    ) -> list[int]:
        if self._cache is None:
            # Not at the top: keyword recall in a cold process has no time to import NumPy.
            from aforesaid.store.sqlite.nearest import VectorCache

            self._cache = VectorCache()
        return self._cache.nearest(tx, scope, model, vector, limit)

    def add_terms(
        self, tx: Transaction, partition: int, terms: Mapping[int, Collection[int]]
    ) -> None:
        sql = "INSERT INTO postings (rowid, tokens) VALUES (:id, :tokens)"
        tx.run_many(sql, _postings(partition, terms))

    def remove_terms(
        self, tx: Transaction, partition: int, terms: Mapping[int, Collection[int]]
    ) -> None:
        sql = "INSERT INTO postings (postings, rowid, tokens) VALUES ('delete', :id, :tokens)"
        tx.run_many(sql, _postings(partition, terms))

    def add_vectors(
        self, tx: Transaction, partition: int, model: int, vectors: Mapping[int, bytes]
    ) -> None:
        """Nothing to do: the cache reads what is new before each search."""

    def clear(self, tx: Transaction) -> None:
        tx.run("INSERT INTO postings (postings) VALUES ('delete-all')")


def _token(partition: int, term: int) -> str:
    return f"{partition:x}x{term:x}"


def _postings(partition: int, terms: Mapping[int, Collection[int]]) -> list[dict[str, object]]:
    return [
        {"id": id, "tokens": " ".join(_token(partition, term) for term in sorted(held))}
        for id, held in terms.items()
        if held
    ]
