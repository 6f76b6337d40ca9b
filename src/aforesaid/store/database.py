"""The seam that SQLite and PostgreSQL both fill.

Statements use `:name` parameters, and `IN :name` takes a list. `:vault` is always bound. Times are
microseconds since the epoch, and truth values are 0 or 1. Driver errors arrive as our own.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from aforesaid import extras
from aforesaid.errors import InvalidInputError

if TYPE_CHECKING:
    from aforesaid.store.finder import Finder

Row: TypeAlias = tuple[Any, ...]
STREAM_ROWS = 2000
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

    def load(self, table: str, columns: Sequence[str], rows: Iterable[Row], /) -> None:
        """Add many rows to this vault."""

    def skip_used_numbers(self) -> None:
        """Make sure that new rows are numbered past those that were loaded."""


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


def open_database(location: str, *, vault: str | None = None) -> Database:
    """Open the vault at a path or URL, creating or upgrading it. PostgreSQL's have names."""
    scheme, is_url, _ = location.partition("://")
    if not is_url:
        from aforesaid.store.sqlite.database import SqliteDatabase

        return SqliteDatabase(Path(location))
    if scheme not in ("postgres", "postgresql"):
        raise InvalidInputError(
            f"A database vault is at a path or a postgresql:// URL, not at {scheme}://."
        )
    try:
        from aforesaid.store.postgres.database import PostgresDatabase
    except ImportError as error:
        raise InvalidInputError(
            f"PostgreSQL needs an extra. {extras.advice('postgres')}"
        ) from error
    return PostgresDatabase(location, vault)
