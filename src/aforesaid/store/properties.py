"""A vault's own named values: its policy, its salt, its model."""

import os
from collections.abc import Collection
from functools import lru_cache

from aforesaid.store.database import Transaction
from aforesaid.values.policy import Policy

SYNC_EXCLUDED = "sync_excluded "
"""Before another vault's name: the projects that stay out of the sync with it."""

_parse_policy = lru_cache(maxsize=64)(Policy.from_json)


def get(tx: Transaction, name: str) -> str | None:
    """A value, or None if it was never set."""
    sql = "SELECT value FROM properties WHERE vault = :vault AND name = :name"
    value: str | None = tx.value(sql, name=name)
    return value


def some(tx: Transaction, names: Collection[str]) -> dict[str, str]:
    """Those of these values that are set."""
    sql = "SELECT name, value FROM properties WHERE vault = :vault AND name IN :names"
    return dict(tx.rows(sql, names=names))


def starting(tx: Transaction, prefix: str) -> dict[str, str]:
    """The values whose names start this way, in order of name."""
    rows = tx.rows("SELECT name, value FROM properties WHERE vault = :vault ORDER BY name")
    return {name: value for name, value in rows if name.startswith(prefix)}


def put(tx: Transaction, name: str, value: str) -> None:
    """Set a value."""
    tx.run(
        """INSERT INTO properties (vault, name, value) VALUES (:vault, :name, :value)
           ON CONFLICT (vault, name) DO UPDATE SET value = excluded.value""",
        name=name,
        value=value,
    )


def swap(tx: Transaction, name: str, old: str | None, new: str) -> None:
    """Set a value, unless somebody has changed it meanwhile."""
    tx.run(
        """INSERT INTO properties (vault, name, value) VALUES (:vault, :name, :new)
           ON CONFLICT (vault, name) DO UPDATE SET value = :new WHERE properties.value = :old""",
        name=name,
        old=old or "",
        new=new,
    )


def lock(tx: Transaction, name: str) -> None:
    """Hold a value against other writers, until the commit."""
    tx.run("UPDATE properties SET value = value WHERE vault = :vault AND name = :name", name=name)


def remove(tx: Transaction, name: str, value: str) -> None:
    """Unset a value, unless somebody has changed it meanwhile."""
    sql = "DELETE FROM properties WHERE vault = :vault AND name = :name AND value = :value"
    tx.run(sql, name=name, value=value)


def policy(tx: Transaction) -> Policy:
    """The vault's policy."""
    text = get(tx, "policy")
    return _parse_policy(text) if text else Policy()


def ensure_salt(tx: Transaction) -> None:
    """Give the vault the secret behind its stand-ins for user ids, once."""
    tx.run(
        """INSERT INTO properties (vault, name, value) VALUES (:vault, 'salt', :salt)
           ON CONFLICT (vault, name) DO NOTHING""",
        salt=os.urandom(16).hex(),
    )
