"""One PostgreSQL database, with the pool and schema that all its vaults share.

Nothing is kept in a session, neither settings nor prepared statements nor locks, so a transaction
pooler may stand in between.
"""

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool

from aforesaid.store import migrate
from aforesaid.store.database import Row
from aforesaid.store.postgres.transaction import SCHEMA, PostgresTransaction, our_errors
from aforesaid.values.errors import InvalidInputError, StorageError

_MIGRATIONS = Path(__file__).with_name("migrations")
_MIGRATION_LOCK = int.from_bytes(b"Afsd")
_OLDEST_PGVECTOR = (0, 8)  # For iterative index scans.
_MOST_CONNECTIONS = 16  # Several servers then fit in PostgreSQL's default of 100.
_CONNECTION_WAIT_S = 5  # Allows for a busy moment; a database that is down fails soon.
_DEFAULTS = {
    "application_name": "aforesaid",
    "client_encoding": "utf8",
    "connect_timeout": _CONNECTION_WAIT_S,
    "keepalives_idle": 30,
    "tcp_user_timeout": 30_000,
}


class Cluster:
    """Get one from `attach`, and give it back with `detach`."""

    def __init__(self, url: str) -> None:
        try:
            given = conninfo_to_dict(url)
        except psycopg.ProgrammingError:
            # Its message may quote the password.
            raise InvalidInputError(
                "The location is not a valid postgresql://user:password@host:port/database URL."
            ) from None
        port = f":{given['port']}" if "port" in given else ""
        self.location = f"postgresql://{given.get('host', '')}{port}/{given.get('dbname', '')}"
        self._url, self._users = url, 0
        options: dict[str, Any] = {
            **{name: value for name, value in _DEFAULTS.items() if name not in given},
            "autocommit": True,
            "cursor_factory": psycopg.ClientCursor,
            "prepare_threshold": None,
        }
        with our_errors(self.location), psycopg.connect(url, **options) as connection:
            self._settings = self._prepare(connection)
        self._pool: ConnectionPool[psycopg.Connection[Row]] = ConnectionPool(
            url,
            kwargs=options,
            min_size=1,
            max_size=_MOST_CONNECTIONS,
            timeout=_CONNECTION_WAIT_S,
            reconnect_timeout=1,  # It then tries anew on demand, in place of ever longer pauses.
            open=True,
        )
        self._close = weakref.finalize(self, self._pool.close)

    @contextmanager
    def transaction(self, begin: str, vault: str) -> Iterator[PostgresTransaction]:
        """A transaction that starts with these statements, and commits unless the block fails."""
        with our_errors(self.location):
            connection = self._begin(f"{begin}; {self._settings}")
            try:
                with connection:  # A pool's connection is not closed by this.
                    yield PostgresTransaction(connection, vault)
            finally:
                self._pool.putconn(connection)

    def detach(self) -> None:
        """Let go of it. The last to do so closes the pool."""
        with _LOCK:
            self._users -= 1
            if self._users:
                return
            del _CLUSTERS[self._url]
        self._close()

    def _begin(self, statements: str) -> psycopg.Connection[Row]:
        # After a restart of the database every idle connection is dead, and only trying shows it.
        attempts_left = _MOST_CONNECTIONS
        while True:
            connection = self._pool.getconn()
            try:
                connection.execute(statements)
            except psycopg.Error:
                connection.close()
                self._pool.putconn(connection)
                if not (attempts_left := attempts_left - 1):
                    raise
            else:
                return connection

    def _prepare(self, connection: psycopg.Connection[Row]) -> str:
        """Bring the schema up to date, and return the settings of every transaction."""
        if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
            raise StorageError(
                f"{self.location} is encoded in {encoding}. Create it with ENCODING 'UTF8'."
            )

        @contextmanager
        def locked() -> Iterator[PostgresTransaction]:
            with connection.transaction():
                tx = PostgresTransaction(connection, "")
                tx.run("SELECT pg_advisory_xact_lock(:lock)", lock=_MIGRATION_LOCK)
                tx.run(settings)
                yield tx

        settings = "SET LOCAL jit = off"
        with locked() as tx:
            settings += f"; SET LOCAL search_path = {SCHEMA}, {self._pgvector_schema(tx)}"
            if not tx.value("SELECT to_regnamespace(:schema)", schema=SCHEMA):
                tx.run(f"CREATE SCHEMA {SCHEMA}")
            exists = tx.value("SELECT to_regclass(:table)", table=f"{SCHEMA}.migrations")
            rows = tx.rows(f"SELECT name FROM {SCHEMA}.migrations") if exists else []
        names = migrate.outstanding(_MIGRATIONS, {name for (name,) in rows}, self.location)
        migrate.apply(_MIGRATIONS, names, locked)
        return settings

    def _pgvector_schema(self, tx: PostgresTransaction) -> str:
        sql = """SELECT CAST(CAST(extnamespace AS REGNAMESPACE) AS TEXT), extversion
                 FROM pg_extension WHERE extname = 'vector'"""
        try:
            if not tx.rows(sql):
                tx.run("CREATE EXTENSION vector")
        except errors.InsufficientPrivilege as error:
            raise StorageError(
                f"{self.location} lacks pgvector, and this role may not add it. As an "
                "administrator, run there: CREATE EXTENSION vector;"
            ) from error
        except (errors.FeatureNotSupported, errors.UndefinedFile) as error:
            raise StorageError(
                f"The server of {self.location} does not have pgvector. Install its package, "
                "version 0.8 or later, then run: CREATE EXTENSION vector;"
            ) from error
        ((schema, version),) = tx.rows(sql)
        if tuple(map(int, version.split(".")[:2])) < _OLDEST_PGVECTOR:
            raise StorageError(
                f"{self.location} has pgvector {version}. Install 0.8 or later, then run: "
                "ALTER EXTENSION vector UPDATE;"
            )
        return str(schema)


_CLUSTERS: dict[str, Cluster] = {}
_LOCK = threading.RLock()  # A vault that is collected as garbage detaches from any thread.


def attach(url: str) -> Cluster:
    """This process's handle on a database, which is set up or upgraded on first use."""
    with _LOCK:
        cluster = _CLUSTERS[url] = _CLUSTERS.get(url) or Cluster(url)
        cluster._users += 1
        return cluster
