"""Keyword search in a GIN index, and vector search in pgvector."""

from collections.abc import Collection, Mapping

from aforesaid.store import passages
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope
from aforesaid.values.identity import hash63
from aforesaid.values.passage import Passage

SCANNED = 5000
"""So many of each user's vectors are scanned exactly, and only the rest go into the HNSW graph.

A graph that all users share can lose a small one's neighbours among everyone else's.
"""
_BITS = 768  # The width of the `signs` column.
_SIGNS = bytes(b"01"[0 < byte < 128] for byte in range(256))

_PASSAGES = "FROM passages p JOIN memories m ON m.seq = p.seq WHERE p.vault = :vault AND {where}"
# Asked row by row, so that a search stops as soon as it has enough.
_IS_IN_SCOPE = f"(SELECT true {_PASSAGES} AND p.id = found.passage)"
# Asked at once, for when few rows would pass.
_AMONG_THOSE_IN_SCOPE = f"passage IN (SELECT p.id {_PASSAGES})"

_OWN = "FROM vector_signs WHERE vault = :vault AND partition_id = :f_partition AND model = :model"
_DISTANCE = f"(signs <~> CAST(:signs AS BIT({_BITS})))"
_EXACT_DISTANCE = f"{_DISTANCE} + 0"  # This hides the operator from the graph's index.
_SCAN = f"""SELECT distance, -passage FROM (
                SELECT passage, {_EXACT_DISTANCE} AS distance {_OWN} AND NOT in_graph
                ORDER BY 2, 1 DESC OFFSET 0) found
            WHERE {_IS_IN_SCOPE} LIMIT :limit"""
_WALK = f"""SELECT distance, -passage FROM (
                SELECT passage, {_DISTANCE} AS distance {_OWN} AND in_graph
                ORDER BY 2 OFFSET 0) found
            WHERE {_IS_IN_SCOPE} LIMIT :limit"""
_SCAN_ALL_IN_SCOPE = f"""SELECT {_EXACT_DISTANCE}, -passage {_OWN} AND {_AMONG_THOSE_IN_SCOPE}
                         ORDER BY 1, 2 LIMIT :limit"""


class PostgresFinder:
    """A `Finder` for one vault. It keeps nothing in this process."""

    def __init__(self, vault: str) -> None:
        self._vault = vault

    def by_terms(
        self, tx: Transaction, scope: Scope, weights: Mapping[int, float], limit: int
    ) -> list[Passage]:
        where, params = scope.where()
        in_scope = _AMONG_THOSE_IN_SCOPE if scope.is_narrow else _IS_IN_SCOPE
        rows = tx.rows(
            f"""SELECT passage FROM (
                    SELECT held.passage, sum(term.weight) AS weight
                    FROM unnest(CAST(:tokens AS BIGINT[]), CAST(:weights AS FLOAT8[]))
                         AS term (token, weight)
                    CROSS JOIN LATERAL (
                        SELECT passage FROM postings
                        WHERE tokens @> ARRAY[term.token]
                          AND vault = :vault AND partition_id = :f_partition OFFSET 0) held
                    GROUP BY 1 ORDER BY 2 DESC, 1 DESC OFFSET 0) found
                WHERE {in_scope.format(where=where)}
                ORDER BY weight DESC, passage DESC LIMIT :limit""",
            tokens=self._tokens(scope.partition, weights),
            weights=[float(weight) for weight in weights.values()],
            limit=limit,
            **params,
        )
        return passages.by_id(tx, scope, [id for (id,) in rows])

    def by_vector(
        self, tx: Transaction, scope: Scope, model: int, vector: bytes, limit: int
    ) -> list[Passage]:
        where, params = scope.where()
        params |= {"signs": _signs(vector), "model": model, "limit": limit}

        def run(sql: str) -> list[tuple[float, int]]:
            return tx.rows(sql.format(where=where), **params)

        if scope.is_narrow:
            found = run(_SCAN_ALL_IN_SCOPE)
        elif not _count(tx, scope.partition, model, "in_graph", 1):
            found = run(_SCAN)
        else:
            tx.run(
                "SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.ef_search = :width",
                width=min(max(limit, 200), 1000),
            )
            walked = run(_WALK)
            # A walk gives up when too few of the rows that it meets are in scope.
            found = walked + run(_SCAN) if len(walked) == limit else run(_SCAN_ALL_IN_SCOPE)
        return passages.by_id(tx, scope, [-negated for _, negated in sorted(found)[:limit]])

    def add_terms(
        self, tx: Transaction, partition: int, terms: Mapping[int, Collection[int]]
    ) -> None:
        tx.load(
            "postings",
            ("passage", "partition_id", "tokens"),
            ((id, partition, self._tokens(partition, held)) for id, held in terms.items()),
        )

    def remove_terms(
        self, tx: Transaction, partition: int, terms: Mapping[int, Collection[int]]
    ) -> None:
        tx.run("DELETE FROM postings WHERE vault = :vault AND passage IN :ids", ids=list(terms))

    def add_vectors(
        self, tx: Transaction, partition: int, model: int, vectors: Mapping[int, bytes]
    ) -> None:
        room = SCANNED - _count(tx, partition, model, "NOT in_graph", SCANNED)
        tx.run(
            f"""INSERT INTO vector_signs (vault, passage, model, partition_id, in_graph, signs)
                SELECT :vault, passage, :model, :partition, number > :room,
                       CAST(signs AS BIT({_BITS}))
                FROM unnest(CAST(:ids AS BIGINT[]), CAST(:signs AS TEXT[]))
                     WITH ORDINALITY AS new (passage, signs, number)
                ON CONFLICT DO NOTHING""",
            model=model,
            partition=partition,
            room=room,
            ids=list(vectors),
            signs=[_signs(vector) for vector in vectors.values()],
        )

    def clear(self, tx: Transaction) -> None:
        """Nothing to do: postings and signs go with their passages and vectors."""

    def _tokens(self, partition: int, terms: Collection[int]) -> list[int]:
        prefix = hash63(self._vault, partition) >> 31 << 31
        return [prefix | term for term in terms]


def _count(tx: Transaction, partition: int, model: int, part: str, most: int) -> int:
    sql = f"""SELECT count(*) FROM (
                  SELECT FROM vector_signs WHERE vault = :vault AND partition_id = :partition
                  AND model = :model AND {part} LIMIT :most) some_rows"""
    return int(tx.value(sql, partition=partition, model=model, most=most))


def _signs(vector: bytes) -> str:
    """A bit a dimension, cut or padded to the column's width. Ranking uses the whole vector."""
    return vector[:_BITS].translate(_SIGNS).decode().ljust(_BITS, "0")
