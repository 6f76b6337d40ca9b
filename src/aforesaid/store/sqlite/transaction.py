"""Our statements and errors, in SQLite's terms."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import apsw

from aforesaid.store.database import STREAM_ROWS, Finder, Row
from aforesaid.values.errors import StorageError, UnavailableError

_LIST = re.compile(r"\bIN :(\w+)")
_OF_VAULT = re.compile(r"\bm\.vault = :vault\b")
"""It holds for every memory of a file. Asking would read each row, where an index is enough."""


class SqliteTransaction:
    """A `Transaction` on one APSW connection."""

    def __init__(self, connection: apsw.Connection, path: Path, finder: Finder) -> None:
        self.connection = connection
        self.finder = finder
        self.path = path

    def rows(self, sql: str, /, **params: Any) -> list[Row]:
        statement, lists = _translate(sql)
        for name in lists:
            params[name] = json.dumps(list(params[name]))
        params["vault"] = ""
        return self.connection.execute(statement, params).fetchall()

    def value(self, sql: str, /, **params: Any) -> Any:
        rows = self.rows(sql, **params)
        return rows[0][0] if rows else None

    def run(self, sql: str, /, **params: Any) -> int:
        self.rows(sql, **params)
        return self.connection.changes()

    def run_many(self, sql: str, batch: Iterable[Mapping[str, Any]], /) -> None:
        self.connection.executemany(sql, [{**params, "vault": ""} for params in batch])

    def tables(self) -> dict[str, list[str]]:
        rows = self.rows(
            """SELECT t.name, json_group_array(c.name)
               FROM sqlite_schema t, pragma_table_info(t.name) c
               WHERE t.type = 'table' GROUP BY 1 HAVING max(c.name = 'vault')"""
        )
        return {table: sorted(set(json.loads(columns)) - {"vault"}) for table, columns in rows}

    def stream(self, sql: str, /) -> Iterator[list[Row]]:
        cursor = self.connection.execute(sql, {"vault": ""})
        while rows := list(islice(cursor, STREAM_ROWS)):
            yield rows

    def load(self, table: str, columns: Sequence[str], rows: Iterable[Row], /) -> None:
        names, marks = ", ".join(columns), ", ?" * len(columns)
        self.connection.executemany(
            f"INSERT INTO {table} (vault, {names}) VALUES (''{marks})", rows
        )

    def empty(self, table: str, /) -> None:
        guards = self.rows(
            "SELECT name, sql FROM sqlite_schema WHERE tbl_name = :table AND sql LIKE '%RAISE(%'",
            table=table,
        )
        drops = [f"DROP TRIGGER {name}" for name, _ in guards]
        for sql in (*drops, f"DELETE FROM {table}", *(sql for _, sql in guards)):
            self.run(sql)

    def skip_used_numbers(self) -> None:
        """SQLite does so by itself."""


@lru_cache(maxsize=512)
def _translate(sql: str) -> tuple[str, frozenset[str]]:
    sql = _OF_VAULT.sub("true", sql)
    return _LIST.sub(r"IN (SELECT value FROM json_each(:\1))", sql), frozenset(_LIST.findall(sql))


@contextmanager
def our_errors(path: Path) -> Iterator[None]:
    """Turn what SQLite reports about a file into an error that says what to do."""
    try:
        yield
    except (apsw.BusyError, apsw.LockedError, apsw.ProtocolError) as error:
        raise UnavailableError(f"{path} is locked by another writer. Try again.") from error
    except apsw.NotADBError as error:
        raise StorageError(
            f"{path} is not an Aforesaid vault; it was left as it is. If it was one, it is "
            "damaged: run `aforesaid restore --replace BACKUP`."
        ) from error
    except apsw.CorruptError as error:
        raise StorageError(
            f"{path} is damaged ({error}). Run `aforesaid restore --replace BACKUP`."
        ) from error
    except apsw.FullError as error:
        raise StorageError(
            f"The disk that holds {path} is full. Free some space; the vault is intact."
        ) from error
    except (apsw.ReadOnlyError, apsw.CantOpenError, apsw.PermissionsError) as error:
        raise StorageError(
            f"Cannot write to {path} ({error}). Check that it is a file, and that neither it nor "
            "its folder is read-only."
        ) from error
    except apsw.IOError as error:
        raise StorageError(
            f"The disk failed on {path} ({error}). Check that it has free space."
        ) from error
