"""Our statements and errors, in PostgreSQL's terms."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import count
from typing import Any

import psycopg
from psycopg import errors

from aforesaid.store.database import STREAM_ROWS, Row
from aforesaid.store.postgres.finder import PostgresFinder
from aforesaid.values.errors import StorageError, TooLargeError, UnavailableError

SCHEMA = "aforesaid"

_LIST = re.compile(r"\b(NOT )?IN :(\w+)")
_PARAMETER = re.compile(r"(?<![:\w]):(\w+)")
_FINDER_TABLES = ("postings", "vector_signs")
# Room above copied row numbers, so that a writer who is drawing one meanwhile cannot be overtaken.
_SEQUENCE_MARGIN = 1_000_000


class PostgresTransaction:
    """A `Transaction` on one psycopg connection."""

    def __init__(self, connection: psycopg.Connection[Row], vault: str) -> None:
        self._connection, self._vault = connection, vault
        self._cursors = count()
        self.finder = PostgresFinder(vault)

    def rows(self, sql: str, /, **params: Any) -> list[Row]:
        cursor = self._execute(sql, params)
        return cursor.fetchall() if cursor.description is not None else []

    def value(self, sql: str, /, **params: Any) -> Any:
        rows = self.rows(sql, **params)
        return rows[0][0] if rows else None

    def run(self, sql: str, /, **params: Any) -> int:
        return self._execute(sql, params).rowcount

    def run_many(self, sql: str, batch: Iterable[Mapping[str, Any]], /) -> None:
        if bound := [{**params, "vault": self._vault} for params in batch]:
            self._connection.cursor().executemany(_translate(sql)[0], bound)

    def tables(self) -> dict[str, list[str]]:
        rows = self.rows(
            """SELECT CAST(table_name AS TEXT), array_agg(CAST(column_name AS TEXT))
               FROM information_schema.columns
               WHERE table_schema = :schema AND table_name NOT IN :private
               GROUP BY 1 HAVING bool_or(column_name = 'vault')""",
            schema=SCHEMA,
            private=_FINDER_TABLES,
        )
        return {table: sorted(set(columns) - {"vault"}) for table, columns in rows}

    def stream(self, sql: str, /) -> Iterator[list[Row]]:
        name = f"stream_{next(self._cursors)}"
        self.run(f"DECLARE {name} NO SCROLL CURSOR FOR {sql}")
        while rows := self.rows(f"FETCH {STREAM_ROWS} FROM {name}"):
            yield rows
        self.run(f"CLOSE {name}")

    def load(self, table: str, columns: Sequence[str], rows: Iterable[Row], /) -> None:
        sql = f"COPY {table} (vault, {', '.join(columns)}) FROM STDIN"
        with self._connection.cursor().copy(sql) as copy:
            for row in rows:
                copy.write_row((self._vault, *row))

    def empty(self, table: str, /) -> None:
        self.run(f"DELETE FROM {table} WHERE vault = :vault")

    def skip_used_numbers(self) -> None:
        for table, column in self.rows(
            """SELECT table_name, column_name FROM information_schema.columns
               WHERE table_schema = :schema AND is_identity = 'YES'""",
            schema=SCHEMA,
        ):
            self.run(
                f"""SELECT setval(numbers, used + {_SEQUENCE_MARGIN})
                    FROM pg_get_serial_sequence(:table, :column) AS numbers,
                         (SELECT max({column}) AS used FROM {table} WHERE vault = :vault) AS copied
                    WHERE used >= nextval(numbers)""",
                table=table,
                column=column,
            )

    def _execute(self, sql: str, params: dict[str, Any]) -> psycopg.Cursor[Row]:
        statement, lists = _translate(sql)
        for name in lists:
            params[name] = list(params[name])
        return self._connection.execute(statement, params | {"vault": self._vault})


@lru_cache(maxsize=512)
def _translate(sql: str) -> tuple[str, frozenset[str]]:
    lists = frozenset(name for _, name in _LIST.findall(sql))
    sql = _LIST.sub(lambda m: f"{'<> ALL' if m[1] else '= ANY'}(:{m[2]})", sql.replace("%", "%%"))
    return _PARAMETER.sub(r"%(\1)s", sql), lists


@contextmanager
def our_errors(location: str) -> Iterator[None]:
    """Turn what PostgreSQL reports into an error that says what to do."""
    try:
        yield
    except errors.InsufficientPrivilege as error:
        raise StorageError(
            f"The role lacks a privilege in {location} ({_reason(error)}). As an administrator, "
            f"run there: CREATE SCHEMA IF NOT EXISTS {SCHEMA}; ALTER SCHEMA {SCHEMA} OWNER TO "
            f"<role>; GRANT ALL ON ALL TABLES IN SCHEMA {SCHEMA} TO <role>;"
        ) from error
    except errors.DiskFull as error:
        raise StorageError(f"The disk of {location} is full. The vault is intact.") from error
    except (errors.DataCorrupted, errors.IndexCorrupted) as error:
        raise StorageError(f"{location} is damaged ({_reason(error)}).") from error
    except errors.ProgramLimitExceeded as error:
        raise TooLargeError("A key, project or user id is too long for PostgreSQL.") from error
    except errors.ReadOnlySqlTransaction as error:
        raise UnavailableError(f"{location} is read-only. Connect to the primary.") from error
    except (errors.LockNotAvailable, errors.DeadlockDetected) as error:
        raise UnavailableError(f"{location} is locked by another writer. Try again.") from error
    except (psycopg.OperationalError, errors.IdleInTransactionSessionTimeout) as error:
        raise UnavailableError(
            f"The database {location} is out of reach ({_reason(error)}). "
            "Check its URL, or try again shortly."
        ) from error


def _reason(error: psycopg.Error) -> str:
    return error.diag.message_primary or " ".join(str(error).split("\n")[0].split())
