"""Find the nearest passages by scanning the signs of their vectors, kept in memory."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field

import numkong
import numpy as np
from numpy.typing import NDArray

from aforesaid.store import passages
from aforesaid.store.database import Transaction
from aforesaid.store.scope import Scope

_CACHED_ROWS = 3_000_000
"""Past this, the partitions that were searched longest ago are dropped. A row is 64 bytes."""
_READ_ROWS = 8192
_WIDENINGS = (1, 12)
"""Multiples of the limit to try, before asking the database what is in scope."""
_SAMPLE_STRIDE = 64


@dataclass(slots=True)
class _Signs:
    """One partition's vectors from one model, in the order in which they were stored."""

    count: int = 0
    removed: int = 0
    keys: NDArray[np.int64] = field(default_factory=lambda: np.empty((0, 2), np.int64))
    """Each row's id in `vectors`, and its passage."""
    bits: NDArray[np.uint8] = field(default_factory=lambda: np.empty((0, 0), np.uint8))
    lock: threading.Lock = field(default_factory=threading.Lock)

    def refresh(self, tx: Transaction, partition: int, model: int) -> None:
        removed = passages.totals(tx, partition).removed
        if self.count and removed != self.removed:
            self._drop_deleted(tx, partition, model)
        self.removed = removed
        if self.count and not self._ends_as_stored(tx):
            self.count = 0
        while rows := tx.rows(
            """SELECT id, passage, vector FROM vectors
               WHERE partition_id = :partition AND model = :model AND id > :last
               ORDER BY id LIMIT :limit""",
            partition=partition,
            model=model,
            last=int(self.keys[self.count - 1, 0]) if self.count else 0,
            limit=_READ_ROWS,
        ):
            keys = np.array([row[:2] for row in rows], np.int64)
            self._append(keys, _signs(b"".join(row[2] for row in rows), len(rows)))

    def _drop_deleted(self, tx: Transaction, partition: int, model: int) -> None:
        listed = tx.value(
            """SELECT coalesce(group_concat(id), '') FROM vectors
               WHERE partition_id = :partition AND model = :model""",
            partition=partition,
            model=model,
        )
        stored = np.fromstring(listed, np.int64, sep=",")
        kept = np.flatnonzero(np.isin(self.keys[: self.count, 0], stored))
        self.keys, self.bits, self.count = self.keys[kept], self.bits[kept], len(kept)
        if self.count and np.count_nonzero(stored <= self.keys[-1, 0]) != self.count:
            self.count = 0

    def _ends_as_stored(self, tx: Transaction) -> bool:
        """False after a restore, which can hand out the same ids again."""
        id, passage = self.keys[self.count - 1].tolist()
        sql = "SELECT vector FROM vectors WHERE id = :id AND passage = :passage"
        vector = tx.value(sql, id=id, passage=passage)
        return vector is not None and (_signs(vector, 1) == self.bits[self.count - 1]).all()

    def _append(self, keys: NDArray[np.int64], bits: NDArray[np.uint8]) -> None:
        start, stop = self.count, self.count + len(keys)
        # A scan may still be reading the old arrays, so rows in use are never overwritten.
        if stop > len(self.keys) or not start:
            room = stop + stop // 4
            self.keys = np.resize(self.keys[:start], (room, 2))
            self.bits = np.resize(self.bits[:start], (room, bits.shape[1]))
        self.keys[start:stop], self.bits[start:stop], self.count = keys, bits, stop


class VectorCache:
    """The signs of a vault's vectors, by partition, checked against the file on every search."""

    def __init__(self) -> None:
        self._partitions: OrderedDict[tuple[int, int], _Signs] = OrderedDict()
        self._lock = threading.Lock()

    def nearest(
        self, tx: Transaction, scope: Scope, model: int, vector: bytes, limit: int
    ) -> list[int]:
        """The passages in scope whose signs differ least from the vector's."""
        signs = self._signs_of(scope.partition, model)
        with signs.lock:
            signs.refresh(tx, scope.partition, model)
            ids, bits = signs.keys[: signs.count, 1], signs.bits[: signs.count]
        if not len(ids):
            return []
        distances = np.empty((1, len(ids)), np.float32)
        numkong.cdist(_signs(vector, 1), bits, metric="hamming", dtype="uint1", out=distances)
        if not scope.is_narrow:
            for widening in _WIDENINGS:
                best = ids[_smallest(distances[0], limit * widening)].tolist()
                allowed = set(_in_scope(tx, scope, best))
                if len(allowed) >= limit // 2 or len(best) == len(ids):
                    return [id for id in best if id in allowed][:limit]
        rows = np.flatnonzero(np.isin(ids, _all_in_scope(tx, scope)))
        nearest: list[int] = ids[rows[_smallest(distances[0, rows], limit)]].tolist()
        return nearest

    def _signs_of(self, partition: int, model: int) -> _Signs:
        with self._lock:
            key = (partition, model)
            if key not in self._partitions:
                rows = sum(signs.count for signs in self._partitions.values())
                while rows > _CACHED_ROWS:
                    rows -= self._partitions.popitem(last=False)[1].count
                self._partitions[key] = _Signs()
            self._partitions.move_to_end(key)
            return self._partitions[key]


def _signs(vectors: bytes, count: int) -> NDArray[np.uint8]:
    return np.packbits(np.frombuffer(vectors, np.int8).reshape(count, -1) > 0, axis=1)


def _smallest(distances: NDArray[np.float32], count: int) -> NDArray[np.intp]:
    """The positions of the smallest distances, in order; the later one first in a tie."""
    # The cut-off from a sample spares a partial sort of everything.
    sample, rank = distances[::_SAMPLE_STRIDE], 3 * count // _SAMPLE_STRIDE + 8
    ceiling = np.partition(sample, rank)[rank] if len(sample) > rank else np.inf
    rows = np.flatnonzero(distances <= ceiling)
    if len(rows) < count:
        rows = np.arange(len(distances))
    return rows[np.lexsort((-rows, distances[rows]))[:count]]


def _in_scope(tx: Transaction, scope: Scope, ids: list[int]) -> list[int]:
    where, params = scope.where()
    sql = f"""SELECT p.id FROM passages p CROSS JOIN memories m
              WHERE p.id IN :ids AND m.seq = p.seq AND {where}"""
    return [id for (id,) in tx.rows(sql, ids=ids, **params)]


def _all_in_scope(tx: Transaction, scope: Scope) -> list[int]:
    where, params = scope.where()
    sql = f"SELECT p.id FROM memories m CROSS JOIN passages p WHERE p.seq = m.seq AND {where}"
    return [id for (id,) in tx.rows(sql, **params)]
