"""Forward-only migrations: numbered `.sql` files, each committed with its record."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from aforesaid.store.database import Transaction
from aforesaid.values.errors import StorageError


def outstanding(folder: Path, applied: set[str], location: str) -> list[str]:
    """The migrations still to run, in order. A vault that knows more than we do is refused."""
    known = sorted(name for name in os.listdir(folder) if name.endswith(".sql"))
    if unknown := applied.difference(known):
        raise StorageError(
            f"{location} was written by a newer version of Aforesaid (it has {max(unknown)}). "
            "Upgrade Aforesaid to open it; nothing was changed."
        )
    return [name for name in known if name not in applied]


def apply(
    folder: Path, names: list[str], locked: Callable[[], AbstractContextManager[Transaction]]
) -> None:
    """Run each migration that no other process got to first. `locked` must exclude the others."""
    for name in names:
        with locked() as tx:
            tx.run("CREATE TABLE IF NOT EXISTS migrations (name TEXT PRIMARY KEY)")
            if not tx.value("SELECT 1 FROM migrations WHERE name = :name", name=name):
                tx.run((folder / name).read_text("utf-8"))
                tx.run("INSERT INTO migrations (name) VALUES (:name)", name=name)
