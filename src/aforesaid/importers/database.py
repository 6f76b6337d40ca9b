"""Read-only access to the SQLite files in which other programs keep their history."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from aforesaid.importers.record import Record
from aforesaid.values.errors import InvalidInputError

MAGIC = b"SQLite format 3\0"


@contextmanager
def open_database(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection that changes nothing, and works while the owning program runs."""
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row
            database.text_factory = lambda data: data.decode(errors="replace")
            yield database
    except sqlite3.Error as error:
        raise InvalidInputError(f"cannot read the database: {error}.") from error


def tables(database: sqlite3.Connection) -> set[str]:
    """The names of its tables."""
    return {name for (name,) in database.execute("SELECT name FROM sqlite_master")}


def json_object(data: str | bytes | None) -> Record:
    """The JSON object that a column or a small file holds."""
    try:
        fields = json.loads(data or "")
    except (RecursionError, TypeError, ValueError):
        fields = None
    if not isinstance(fields, dict):
        raise InvalidInputError("what should be a JSON object is damaged.")
    return Record(fields)
