"""From a location to the backend that serves it."""

from pathlib import Path

from aforesaid.store.database import Database
from aforesaid.values import extras, locations
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.identity import vault_id


def origin_of(backup: Path) -> str | None:
    """The id of the vault that a backup was made from, or None if it cannot be read."""
    from aforesaid.store.sqlite.database import salt_of

    return (salt := salt_of(backup)) and vault_id(salt)


def open_database(location: str, *, vault: str | None = None) -> Database:
    """Open the vault at a path or URL, creating or upgrading it. PostgreSQL's have names."""
    if locations.is_file(location):
        from aforesaid.store.sqlite.database import SqliteDatabase

        return SqliteDatabase(Path(location))
    if not locations.is_postgres(location):
        scheme = location.partition(":")[0]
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
