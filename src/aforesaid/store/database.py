"""The seam that SQLite and PostgreSQL both fill.

Statements use `:name` parameters, and `IN :name` takes a list. `:vault` is always bound. Times are
microseconds since the epoch, and truth values are 0 or 1. Driver errors arrive as our own.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from aforesaid.store.scope import Scope
from aforesaid.values.passage import Passage

Row: TypeAlias = tuple[Any, ...]
STREAM_ROWS = 2000  # Few round trips, with little held in memory.
COMPANIONS = ("-wal", "-shm", "-journal")
"""The suffixes of the files that belong beside a vault's own."""


class Transaction(Protocol):
    """One connection, inside one transaction, used by one thread."""

    @property
    def finder(self) -> "Finder":
        """This database's keyword and vector search."""

    def rows(self, sql: str, /, **params: Any) -> list[Row]:
        """Run a statement and return all its rows."""

    def value(self, sql: str, /, **params: Any) -> Any:
        """Run a statement and return the first column of its first row, or None."""

    def run(self, sql: str, /, **params: Any) -> int:
        """Run a statement and return how many rows it changed."""

    def run_many(self, sql: str, batch: Iterable[Mapping[str, Any]], /) -> None:
        """Run a statement once for each set of parameters."""

    def tables(self) -> dict[str, list[str]]:
        """The shared tables that hold a vault's rows, with their other columns in order of name."""

    def stream(self, sql: str, /) -> Iterator[list[Row]]:
        """A query's rows, `STREAM_ROWS` at a time."""

    def empty(self, table: str, /) -> None:
        """Delete all of the vault's rows in a table, even one that is append-only."""

    def load(self, table: str, columns: Sequence[str], rows: Iterable[Row], /) -> None:
        """Add many rows to this vault."""

    def skip_used_numbers(self) -> None:
        """Make sure that new rows are numbered past those that were loaded."""


class Finder(Protocol):
    """Finds passages by term and by vector. The scope applies inside each search.

    The shared tables hold the data. The other methods tell a finder of changes to them, in the
    same transaction, in case it keeps an index of its own.
    """

    def by_terms(
        self, tx: Transaction, scope: Scope, weights: Mapping[int, float], limit: int
    ) -> list[Passage]:
        """Passages, by the summed weight of the terms that they hold; newer first in a tie."""

    def by_vector(
        self, tx: Transaction, scope: Scope, model: int, vector: bytes, limit: int
    ) -> list[Passage]:
        """The passages that are nearest by angle, roughly in order."""

    def add_terms(
        self, tx: Transaction, partition: int, terms: Mapping[int, Collection[int]]
    ) -> None:
        """These passages were just inserted, with these distinct terms."""

    def remove_terms(
        self, tx: Transaction, partition: int, terms: Mapping[int, Collection[int]]
    ) -> None:
        """These passages are about to be deleted, or to get other terms."""

    def add_vectors(
        self, tx: Transaction, partition: int, model: int, vectors: Mapping[int, bytes]
    ) -> None:
        """These passages just got vectors, of one signed byte a dimension."""

    def clear(self, tx: Transaction) -> None:
        """Every passage of the vault is about to be deleted."""


class Database(Protocol):
    """One vault's storage. Any number of threads and processes may use it at once."""

    @property
    def location(self) -> str:
        """Where it is, fit to show: no password."""

    def read(self) -> AbstractContextManager[Transaction]:
        """A consistent snapshot. It never waits for a writer."""

    def write(self, *, casual: bool = False) -> AbstractContextManager[Transaction]:
        """A transaction that commits durably on leaving the block, or rolls back on an error.

        Writers to a partition are ordered by `partitions.claim`. A `casual` one is bookkeeping on
        a prompt's path: it gives up quickly on a lock, and does not wait for the disk.
        """

    def purge(self) -> bool:
        """Remove the last traces of deleted rows from disk; False if a reader prevents it."""

    def size_bytes(self) -> int:
        """How much disk it takes."""

    def problems(self) -> list[str]:
        """What an integrity check finds wrong."""

    def backup(self, target: Path) -> None:
        """Write a consistent copy to a new file, while others keep working."""

    def restore(self, source: Path, prepare: "Callable[[Database], None]") -> None:
        """Validate a copy of a backup, let `prepare` amend it, and put it in place atomically."""

    def close(self) -> None:
        """Release its connections."""
