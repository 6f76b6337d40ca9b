"""Find the nearest passages by scanning sketches of their vectors, kept in memory.

A sketch puts each dimension on one of four levels, in two bits, of which the first is its sign.
The scan compares signs alone, and a second look at the best of them uses both bits.
"""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numkong
import numpy as np
from numpy.typing import NDArray

from aforesaid.store import passages
from aforesaid.store.database import Transaction
from aforesaid.store.kernel import packed_rows

_CACHED_ROWS = 2_000_000
"""Past this, the partitions that were searched longest ago are dropped. A row is 112 bytes."""
_READ_ROWS = 1024  # The allocator keeps what a batch took, which is ten times its vectors.
_SCANNED_AT_ONCE = 16_384
"""So many rows of a scan stay in the processor's cache."""
_SAMPLE_STRIDE = 64  # A sample this thin finds a cut-off for a fraction of a full sort.
_LARGE = 1.23
"""Where the outer levels start, in mean magnitudes: the best cut for a normal variable."""
_RESCORED_ONE_IN = 200
"""Signs alone miss more in a larger crowd, so the second look takes at least this share of it."""


class Scan:
    """How far one vector is from each of a partition's."""

    def __init__(self, vector: bytes, ids: NDArray[np.int64], words: NDArray[np.uint64]) -> None:
        self._vector, self._ids, self._words = np.frombuffer(vector, np.int8), ids, words
        self._distances = np.empty(len(ids), np.uint16)
        own = _words(vector, 1)[: len(words) // 2]
        for start in range(0, len(ids), _SCANNED_AT_ONCE):
            part = slice(start, start + _SCANNED_AT_ONCE)
            np.bitwise_count(words[: len(own), part] ^ own).sum(0, np.uint16, self._distances[part])

    def nearest(self, count: int, among: Sequence[int] | None = None) -> list[int]:
        """Of the passages whose signs differ least, those that best fit the whole vector."""
        if among is None:
            rows = _smallest(self._distances, max(count, len(self._ids) // _RESCORED_ONE_IN))
        else:
            rows = np.flatnonzero(np.isin(self._ids, among))
            rows = rows[_smallest(self._distances[rows], max(count, len(rows) // _RESCORED_ONE_IN))]
        if not len(rows):
            return []
        packed = np.ascontiguousarray(self._words[:, rows].T).view(np.uint8)
        bits = np.unpackbits(packed.reshape(2 * len(rows), -1), axis=1, count=len(self._vector))
        sums = numkong.dots_packed(bits.view(np.int8), packed_rows(self._vector[None]))
        high, low = np.asarray(sums)[:, 0].reshape(-1, 2).T
        products = 2 * high + low
        ids: list[int] = self._ids[rows[np.argsort(-products, kind="stable")[:count]]].tolist()
        return ids


@dataclass(slots=True)
class _Sketches:
    """One partition's vectors from one model: a column each, in the order of storing."""

    count: int = 0
    removed: int = 0
    keys: NDArray[np.int64] = field(default_factory=lambda: np.empty((2, 0), np.int64))
    """Each vector's id, and its passage."""
    words: NDArray[np.uint64] = field(default_factory=lambda: np.empty((0, 0), np.uint64))
    lock: threading.Lock = field(default_factory=threading.Lock)

    def refresh(self, tx: Transaction, partition: int, model: int) -> None:
        if self._last_id > _last_id_given(tx):
            return  # Another search has seen a later state. The scope weeds out what is too new.
        totals = passages.totals(tx, partition)
        if self.count and totals.removed != self.removed:
            self._drop_deleted(tx, partition, model)
        self.removed = totals.removed
        if self.count and not self._ends_as_stored(tx):
            self.count = 0
        while rows := tx.rows(
            """SELECT id, passage, vector FROM vectors
               WHERE partition_id = :partition AND model = :model AND id > :last
               ORDER BY id LIMIT :limit""",
            partition=partition,
            model=model,
            last=self._last_id,
            limit=_READ_ROWS,
        ):
            *keys, vectors = zip(*rows, strict=True)
            words = _words(b"".join(vectors), len(rows))
            self._append(np.array(keys, np.int64), words, totals.passages)

    @property
    def _last_id(self) -> int:
        return int(self.keys[0, self.count - 1]) if self.count else 0

    def _drop_deleted(self, tx: Transaction, partition: int, model: int) -> None:
        listed = tx.value(
            """SELECT coalesce(group_concat(id), '') FROM vectors
               WHERE partition_id = :partition AND model = :model""",
            partition=partition,
            model=model,
        )
        stored = np.fromstring(listed, np.int64, sep=",")
        kept = np.flatnonzero(np.isin(self.keys[0, : self.count], stored))
        self.keys, self.words = self.keys.take(kept, axis=1), self.words.take(kept, axis=1)
        self.count = len(kept)
        if self.count and np.count_nonzero(stored <= self.keys[0, -1]) != self.count:
            self.count = 0

    def _ends_as_stored(self, tx: Transaction) -> bool:
        """False after a restore of another vault's backup, whose ids mean other vectors."""
        id, passage = self.keys[:, self.count - 1].tolist()
        sql = "SELECT vector FROM vectors WHERE id = :id AND passage = :passage"
        vector = tx.value(sql, id=id, passage=passage)
        last = self.words[:, self.count - 1 : self.count]
        return vector is not None and np.array_equal(_words(vector, 1), last)

    def _append(self, keys: NDArray[np.int64], words: NDArray[np.uint64], expected: int) -> None:
        start, stop = self.count, self.count + keys.shape[1]
        # A scan may still be reading the old arrays, so columns in use are never overwritten.
        if not start:
            self.keys, self.words = keys[:, :0], words[:, :0]
        if stop > self.keys.shape[1]:
            room = max(stop, expected) * 17 // 16
            self.keys, self.words = (_grown(old, start, room) for old in (self.keys, self.words))
        self.keys[:, start:stop], self.words[:, start:stop], self.count = keys, words, stop


class VectorCache:
    """The sketches of a vault's vectors, by partition, checked against the file on every search."""

    def __init__(self) -> None:
        self._partitions: OrderedDict[tuple[int, int], _Sketches] = OrderedDict()
        self._lock = threading.Lock()

    def scan(self, tx: Transaction, partition: int, model: int, vector: bytes) -> Scan | None:
        """Compare a vector with the partition's; None if it has none."""
        kept = self._sketches_of(partition, model)
        with kept.lock:
            kept.refresh(tx, partition, model)
            ids, words = kept.keys[1, : kept.count], kept.words[:, : kept.count]
        return Scan(vector, ids, words) if len(ids) else None

    def _sketches_of(self, partition: int, model: int) -> _Sketches:
        with self._lock:
            key = (partition, model)
            if key not in self._partitions:
                rows = sum(kept.count for kept in self._partitions.values())
                while rows > _CACHED_ROWS:
                    rows -= self._partitions.popitem(last=False)[1].count
                self._partitions[key] = _Sketches()
            self._partitions.move_to_end(key)
            return self._partitions[key]


def _grown(old: NDArray[Any], used: int, room: int) -> NDArray[Any]:
    new = np.empty((len(old), room), old.dtype)
    new[:, :used] = old[:, :used]
    return new


def _last_id_given(tx: Transaction) -> int:
    """It never falls, not even in a restore."""
    return int(tx.value("SELECT seq FROM sqlite_sequence WHERE name = 'vectors'") or 0)


def _words(vectors: bytes, count: int) -> NDArray[np.uint64]:
    """The sketches of so many vectors, a column each: the signs, 64 to a word, then the rest."""
    values = np.frombuffer(vectors, np.int8).reshape(count, -1)
    sizes, is_positive = np.abs(values), values > 0
    cuts = _LARGE * sizes.sum(axis=1, dtype=np.int32, keepdims=True) / values.shape[1]
    is_large = sizes > cuts.clip(max=126).astype(np.int8)
    whole = np.zeros((count, 2, -(-values.shape[1] // 64)), np.uint64)
    for plane, bits in enumerate((is_positive, is_positive == is_large)):
        packed = np.packbits(bits, axis=1)
        whole.view(np.uint8)[:, plane, : packed.shape[1]] = packed
    return whole.reshape(count, -1).T


def _smallest(distances: NDArray[np.uint16], count: int) -> NDArray[np.intp]:
    """The positions of the smallest distances, in order; the later one first in a tie."""
    # The cut-off from a sample spares a sort of everything.
    sample, rank = distances[::_SAMPLE_STRIDE], 2 * count // _SAMPLE_STRIDE + 8
    rows = np.empty(0, np.intp)
    if len(sample) > rank:
        rows = np.flatnonzero(distances <= np.partition(sample, rank)[rank])[::-1]
    if len(rows) < count:
        rows = np.arange(len(distances))[::-1]
    return rows[np.argsort(distances[rows], kind="stable")[:count]]
