"""One vault among those in a PostgreSQL database."""

import re
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

from aforesaid.home import staging
from aforesaid.store import transfer
from aforesaid.store.database import Database
from aforesaid.store.postgres import cluster
from aforesaid.store.postgres.transaction import SCHEMA, PostgresTransaction
from aforesaid.store.sqlite.database import SqliteDatabase, new_file, open_copy
from aforesaid.values import checks
from aforesaid.values.errors import AforesaidError, StorageError, UnavailableError

_DEFAULT_VAULT = "default"
_VAULT_PARAMETER = re.compile(r"(?<=[?&])vault=([^&]*)&?")

_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
_FROZEN_S = 20  # Far longer than a writer thinks between statements, and a third of a lock's wait.
_WRITE = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '60s';"
    f"SET LOCAL idle_in_transaction_session_timeout = '{_FROZEN_S}s'"
)
_WRITERS = 6  # Of a process's 16 connections, so that one vault's waiting writers leave the most.
_CASUAL = f"{_WRITE}; SET LOCAL lock_timeout = '20ms'; SET LOCAL synchronous_commit = off"
_ORPHANS = {
    "passages of no memory": (
        "(SELECT * FROM passages WHERE seq > 0)",
        "memories",
        "b.seq = a.seq",
    ),
    "passages with no postings": ("passages", "postings", "b.passage = a.id"),
    "vectors of no passage": ("vectors", "passages", "b.id = a.passage"),
    "versions of no memory": ("versions", "memories", "b.seq = a.seq"),
}


class PostgresDatabase:
    """A `Database`. The vault is named here, or by `?vault=NAME` in the URL."""

    def __init__(self, url: str, vault: str | None = None) -> None:
        in_url = _VAULT_PARAMETER.search(url)
        vault = vault or (unquote(in_url[1]) if in_url else _DEFAULT_VAULT)
        self._vault = checks.required_label(vault, "The vault's name")
        self._cluster = cluster.attach(_VAULT_PARAMETER.sub("", url).rstrip("?&"))
        self._closed = False
        self._writers = threading.Semaphore(_WRITERS)

    @property
    def location(self) -> str:
        named = "" if self._vault == _DEFAULT_VAULT else f"?vault={self._vault}"
        return self._cluster.location + named

    def read(self) -> AbstractContextManager[PostgresTransaction]:
        return self._transaction(_READ)

    @contextmanager
    def write(self, *, casual: bool = False) -> Iterator[PostgresTransaction]:
        if not self._writers.acquire(timeout=0.02 if casual else 60):
            raise UnavailableError(f"{self.location} is locked by other writers. Try again.")
        try:
            with self._transaction(_CASUAL if casual else _WRITE) as tx:
                watch = threading.Timer(_FROZEN_S + 1, self._end_frozen_writers)
                watch.daemon = True
                if not casual:
                    watch.start()
                try:
                    yield tx
                finally:
                    watch.cancel()
        finally:
            self._writers.release()

    def _end_frozen_writers(self) -> None:
        """End those that froze within a batch of statements, which PostgreSQL never times out."""
        with suppress(AforesaidError), self.read() as tx:
            tx.run(
                f"""SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                    WHERE datname = current_database() AND usename = current_user
                      AND application_name = current_setting('application_name')
                      AND state = 'active' AND wait_event_type = 'Client'
                      AND state_change < now() - interval '{_FROZEN_S / 2} s'
                      AND pid IN (SELECT unnest(pg_blocking_pids(pid)) FROM pg_stat_activity)"""
            )

    def purge(self) -> bool:
        """Dead rows and the log are the database's to clear; see docs/deployment.md."""
        staging.remove_abandoned(Path(tempfile.gettempdir()))
        return True

    def size_bytes(self) -> int:
        """An estimate: the schema's size, shared out by passages."""
        with self.read() as tx:
            size = tx.value(
                """SELECT (SELECT sum(pg_total_relation_size(oid)) FROM pg_class
                           WHERE relnamespace = to_regnamespace(:schema) AND relkind = 'r')
                          * sum(passages) FILTER (WHERE vault = :vault) / nullif(sum(passages), 0)
                   FROM passage_totals""",
                schema=SCHEMA,
            )
        return int(size or 0)

    def problems(self) -> list[str]:
        with self.read() as tx:
            counts = {
                name: tx.value(
                    f"""SELECT count(*) FROM {table} a WHERE a.vault = :vault AND NOT EXISTS (
                        SELECT FROM {other} b WHERE b.vault = :vault AND {link})"""
                )
                for name, (table, other, link) in _ORPHANS.items()
            }
        return [f"{count} {name}" for name, count in counts.items() if count]

    def backup(self, target: Path) -> None:
        """The backup is a SQLite vault, which either backend can restore."""
        with new_file(target) as staged, closing(SqliteDatabase(staged)) as file:
            transfer.copy(self, file)
            file.stand_alone()

    def restore(self, source: Path, prepare: Callable[[Database], None]) -> None:
        with (
            staging.folder_in(Path(tempfile.gettempdir())) as folder,
            closing(open_copy(source, folder / "staged.db")) as staged,
            self.write() as live,
        ):
            # Every writer waits from here on, so `prepare` misses no erasure.
            live.run("SET LOCAL idle_in_transaction_session_timeout = 0")  # It waits for `prepare`.
            live.run("SELECT FROM partitions WHERE vault = :vault ORDER BY id FOR UPDATE")
            prepare(staged)
            with staged.read() as backup:
                transfer.overwrite(backup, live)

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._cluster.detach()

    def _transaction(self, begin: str) -> AbstractContextManager[PostgresTransaction]:
        if self._closed:
            raise StorageError(f"The vault {self.location} is closed. Open it again.")
        return self._cluster.transaction(begin, self._vault)
