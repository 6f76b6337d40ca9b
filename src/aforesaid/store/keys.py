"""A server's catalogue: its vaults, and the keys that open them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeAlias

from aforesaid.store.database import Row, Transaction
from aforesaid.values.moments import from_micros, to_micros

SURFACE = "keys"
"""What marks the audit entries about keys. It is their `user_tag` too, since they are nobody's."""
Rights: TypeAlias = Literal["read", "write", "full", "admin"]

_SELECT = """SELECT id, vault_name, name, rights, user_id, author, created_at, expires_at,
                    revoked_at, may_share FROM api_keys"""


@dataclass(frozen=True, slots=True, kw_only=True)
class Key:
    """All that is known of a key, which is not the key itself."""

    id: str
    vault: str
    name: str | None = None
    rights: Rights = "full"
    """`full` reads and writes its vault. `admin` also manages the server's vaults and keys."""
    user: str | None = None
    """The only user for whom it may act, if it is bound to one."""
    author: str | None = None
    """The name under which it writes, whatever a request says."""
    created_at: datetime
    expires_at: datetime | None = None
    revoked_at: datetime | None = None
    may_share: bool = False
    """Whether it may write in the shared partition. An admin key always may."""


@dataclass(frozen=True, slots=True, kw_only=True)
class NamedVault:
    """A vault that a server serves."""

    name: str
    created_at: datetime


def add_vault(tx: Transaction, name: str, now: datetime) -> NamedVault:
    """List a vault, unless it is listed already."""
    tx.run(
        "INSERT INTO vaults (name, created_at) VALUES (:name, :at) ON CONFLICT (name) DO NOTHING",
        name=name,
        at=to_micros(now),
    )
    created_at: int = tx.value("SELECT created_at FROM vaults WHERE name = :name", name=name)
    return NamedVault(name=name, created_at=from_micros(created_at))


def vaults(tx: Transaction, limit: int, offset: int) -> list[NamedVault]:
    """A page of the vaults, oldest first."""
    sql = (
        "SELECT name, created_at FROM vaults ORDER BY created_at, name LIMIT :limit OFFSET :offset"
    )
    rows = tx.rows(sql, limit=limit, offset=offset)
    return [NamedVault(name=name, created_at=from_micros(at)) for name, at in rows]


def add(tx: Transaction, key: Key, digest: str) -> None:
    """Record a new key under the digest of its secret."""
    tx.run(
        """INSERT INTO api_keys
               (id, digest, vault_name, name, rights, user_id, author, created_at, expires_at,
                may_share)
           VALUES
               (:id, :digest, :vault_name, :name, :rights, :user_id, :author, :at, :expires_at,
                :may_share)""",
        id=key.id,
        digest=digest,
        vault_name=key.vault,
        name=key.name,
        rights=key.rights,
        user_id=key.user,
        author=key.author,
        may_share=int(key.may_share),
        at=to_micros(key.created_at),
        expires_at=to_micros(key.expires_at),
    )


def by_digest(tx: Transaction, digest: str) -> Key | None:
    """The key whose secret has this digest, even if it is revoked."""
    return next(map(_key, tx.rows(f"{_SELECT} WHERE digest = :digest", digest=digest)), None)


def by_id(tx: Transaction, id: str) -> Key | None:
    """The key with this id, even if it is revoked."""
    return next(map(_key, tx.rows(f"{_SELECT} WHERE id = :id", id=id)), None)


def page(tx: Transaction, vault: str | None, limit: int, offset: int) -> list[Key]:
    """A page of one vault's keys or of all, oldest first."""
    where = "" if vault is None else "WHERE vault_name = :name"
    sql = f"{_SELECT} {where} ORDER BY created_at, id LIMIT :limit OFFSET :offset"
    return [_key(row) for row in tx.rows(sql, name=vault, limit=limit, offset=offset)]


def revoke(tx: Transaction, id: str, now: datetime) -> None:
    """End a key, unless it is revoked already."""
    sql = "UPDATE api_keys SET revoked_at = :at WHERE id = :id AND revoked_at IS NULL"
    tx.run(sql, id=id, at=to_micros(now))


def _key(row: Row) -> Key:
    id, vault, name, rights, user, author, created_at, expires_at, revoked_at, may_share = row
    return Key(
        id=id,
        vault=vault,
        name=name,
        rights=rights,
        user=user,
        author=author,
        created_at=from_micros(int(created_at)),
        expires_at=from_micros(expires_at),
        revoked_at=from_micros(revoked_at),
        may_share=bool(may_share),
    )
