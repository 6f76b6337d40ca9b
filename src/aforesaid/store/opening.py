"""From a location to the backend that serves it."""

from pathlib import Path

from aforesaid.store.database import Database
from aforesaid.values import extras
from aforesaid.values.errors import InvalidInputError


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
