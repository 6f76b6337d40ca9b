"""Keyword search in FTS5, and vector search in this process's memory."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import repeat
from typing import TYPE_CHECKING

from aforesaid.store import passages
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope
from aforesaid.values.passage import Passage

if TYPE_CHECKING:
    from aforesaid.store.sqlite.nearest import VectorCache

_SURPLUSES = (8, 40)
"""Multiples of the limit to try, before asking the database for all that is in scope."""
_WORTH_LISTING = 10_000
"""A scope with more passages than this is searched as a wide one is."""
_SAMPLED = 32  # Enough of the best matches to tell whether the project has a share of them.


class SqliteFinder:
    """A `Finder` for one vault file."""

    def __init__(self) -> None:
        self._cache: VectorCache | None = None

    def by_terms(
        self, tx: Transaction, scope: Scope, weights: Mapping[int, float], limit: int
    ) -> list[Passage]:
        # Adding up here is several times as quick as GROUP BY, which sorts every posting.
        lists = tx.rows(
            """SELECT (SELECT json_group_array(rowid) FROM postings WHERE postings MATCH term.value)
               FROM json_each(:tokens) term ORDER BY term.key""",
            tokens=json.dumps([_token(scope.partition, term) for term in weights]),
        )
        sums: dict[int, float] = {}
        for weight, (listed,) in zip(weights.values(), lists, strict=True):
            ids = json.loads(listed)
            raised = {id: sums[id] + weight for id in sums.keys() & ids}
            sums.update(zip(ids, repeat(weight)))
            sums.update(raised)
        best = sorted(sorted(sums, reverse=True), key=sums.__getitem__, reverse=True)
        if (few := _few_in_scope(tx, scope, best, most=len(best))) is not None:
            best = list(filter(set(few).__contains__, best))
        return _first_in_scope(tx, scope, best, limit)

    def by_vector(
        self, tx: Transaction, scope: Scope, model: int, vector: bytes, limit: int
    ) -> list[Passage]:
        if self._cache is None:
            # Not at the top: keyword recall in a cold process has no time to import NumPy.
            from aforesaid.store.sqlite.nearest import VectorCache

            self._cache = VectorCache()
        if not (scan := self._cache.scan(tx, scope.partition, model, vector)):
            return []
        nearest = cache(lambda surplus: scan.nearest(limit * surplus))
        sample = [] if scope.is_narrow else nearest(_SURPLUSES[0])
        if (among := _few_in_scope(tx, scope, sample, most=_WORTH_LISTING)) is None:
            for surplus in _SURPLUSES:
                found = _first_in_scope(tx, scope, nearest(surplus), limit)
                if len(found) >= limit // 4 or len(nearest(surplus)) < limit * surplus:
                    return found
            among = _in_scope(tx, scope)
        return _first_in_scope(tx, scope, scan.nearest(limit * _SURPLUSES[0], among), limit)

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


def _first_in_scope(tx: Transaction, scope: Scope, ids: Sequence[int], limit: int) -> list[Passage]:
    where, params = scope.where()
    # Cross joins keep the order of the list, and so the query stops as soon as it has enough.
    sql = f"""SELECT {passages.COLUMNS}
              FROM json_each(:ids) listed CROSS JOIN passages p CROSS JOIN memories m
              WHERE p.id = listed.value AND m.seq = p.seq AND {where} LIMIT :limit"""
    rows = tx.rows(sql, ids=json.dumps(ids[:limit]), limit=limit, **params)
    if len(rows) < limit < len(ids):
        rows += tx.rows(sql, ids=json.dumps(ids[limit:]), limit=limit - len(rows), **params)
    return passages.from_rows(rows)


def _few_in_scope(
    tx: Transaction, scope: Scope, best: Sequence[int], *, most: int
) -> list[int] | None:
    """All that is in scope, if that is no more than `most` passages and quick to tell."""
    if not scope.is_narrow and not _is_small_project(tx, scope, best[:_SAMPLED]):
        return None
    ids = _in_scope(tx, scope, most + 1)
    return ids if len(ids) <= most else None


def _is_small_project(tx: Transaction, scope: Scope, sample: Sequence[int]) -> bool:
    """Whether hardly any of a search's best passages are in the projects in view."""
    if scope.projects is None or len(sample) < _SAMPLED:
        return False
    return len(_first_in_scope(tx, replace(scope, filters={"state": "any"}), sample, 2)) < 2


def _in_scope(tx: Transaction, scope: Scope, limit: int = -1) -> list[int]:
    where, params = scope.where()
    listed = tx.value(
        f"""SELECT json_group_array(id) FROM (
                SELECT p.id FROM memories m CROSS JOIN passages p
                WHERE p.seq = m.seq AND {where} LIMIT :limit)""",
        limit=limit,
        **params,
    )
    return list(json.loads(listed))


def _token(partition: int, term: int) -> str:
    return f"{partition:x}x{term:x}"


def _postings(partition: int, terms: Mapping[int, Collection[int]]) -> list[dict[str, object]]:
    return [
        {"id": id, "tokens": " ".join(_token(partition, term) for term in sorted(held))}
        for id, held in terms.items()
        if held
    ]
