"""OAuth clients, grants and tokens, in a server's catalogue."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeAlias
from urllib.parse import urlsplit

from aforesaid.store.database import Row, Transaction
from aforesaid.values.moments import from_micros, to_micros

TokenKind: TypeAlias = Literal["code", "access", "refresh"]

_GRANT = """g.id, g.client_id, c.name, g.key_id, g.read_only, g.redirect_uri, g.challenge,
            g.created_at, g.used_at"""
_GRANTS = "oauth_grants g JOIN oauth_clients c ON c.id = g.client_id"


@dataclass(frozen=True, slots=True, kw_only=True)
class Client:
    """An application that registered itself. Its name is its own claim."""

    id: str
    name: str
    redirect_uris: list[str]
    secret_digest: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Grant:
    """A key holder's consent that a client may use what the key opens."""

    id: str
    client_id: str
    client_name: str
    key_id: str
    read_only: bool
    redirect_uri: str
    challenge: str
    created_at: datetime
    used_at: datetime | None = None
    """When the client last drew tokens, which it does about hourly while in use."""

    @property
    def redirect_host(self) -> str:
        """Where the client lives: unlike its name, something that it cannot make up."""
        return destination(self.redirect_uri)


@dataclass(frozen=True, slots=True, kw_only=True)
class Token:
    """A code or token that has not expired."""

    grant: Grant
    read_only: bool
    expires_at: datetime
    spent_at: datetime | None


def destination(redirect_uri: str) -> str:
    """The host of a web address, or the scheme by which an installed application is reached."""
    parts = urlsplit(redirect_uri)
    return parts.hostname or "" if parts.scheme in ("http", "https") else f"{parts.scheme}:"


def add_client(tx: Transaction, client: Client, now: datetime) -> None:
    """Register a client."""
    tx.run(
        """INSERT INTO oauth_clients (id, name, redirect_uris, secret_digest, created_at)
           VALUES (:id, :name, :uris, :digest, :now)""",
        id=client.id,
        name=client.name,
        uris=json.dumps(client.redirect_uris),
        digest=client.secret_digest,
        now=to_micros(now),
    )


def client(tx: Transaction, id: str) -> Client | None:
    """A registered client."""
    sql = "SELECT name, redirect_uris, secret_digest FROM oauth_clients WHERE id = :id"
    for name, uris, digest in tx.rows(sql, id=id):
        return Client(id=id, name=name, redirect_uris=json.loads(uris), secret_digest=digest)
    return None


def drop_idle_clients(tx: Transaction, *, keep_unapproved: int, approved_before: datetime) -> None:
    """Drop all but the newest clients that nobody approved, and those long without a grant."""
    tx.run(
        """DELETE FROM oauth_clients WHERE approved_at IS NULL AND id NOT IN (
               SELECT id FROM oauth_clients WHERE approved_at IS NULL
               ORDER BY created_at DESC LIMIT :keep)""",
        keep=keep_unapproved,
    )
    tx.run(
        """DELETE FROM oauth_clients
           WHERE approved_at < :before AND id NOT IN (SELECT client_id FROM oauth_grants)""",
        before=to_micros(approved_before),
    )


def add_grant(tx: Transaction, grant: Grant) -> None:
    """Record a consent."""
    now = to_micros(grant.created_at)
    tx.run(
        """INSERT INTO oauth_grants
               (id, client_id, key_id, read_only, redirect_uri, challenge, created_at)
           VALUES (:id, :client, :key, :read_only, :uri, :challenge, :now)""",
        id=grant.id,
        client=grant.client_id,
        key=grant.key_id,
        read_only=int(grant.read_only),
        uri=grant.redirect_uri,
        challenge=grant.challenge,
        now=now,
    )
    tx.run(
        "UPDATE oauth_clients SET approved_at = :now WHERE id = :id", id=grant.client_id, now=now
    )


def grants(tx: Transaction, key_ids: Collection[str], now: datetime) -> list[Grant]:
    """The live grants that these keys approved, newest first."""
    rows = tx.rows(
        f"""SELECT {_GRANT} FROM {_GRANTS}
            WHERE g.key_id IN :keys AND EXISTS (
                SELECT 1 FROM oauth_tokens t
                WHERE t.grant_id = g.id AND t.spent_at IS NULL AND t.expires_at > :now)
            ORDER BY g.created_at DESC""",
        keys=list(key_ids),
        now=to_micros(now),
    )
    return [_grant(row) for row in rows]


def drop_grant(tx: Transaction, id: str) -> None:
    """End a grant and all its tokens."""
    tx.run("DELETE FROM oauth_grants WHERE id = :id", id=id)
    tx.run("DELETE FROM oauth_tokens WHERE grant_id = :id", id=id)


def mark_used(tx: Transaction, id: str, now: datetime) -> bool:
    """Note that a grant draws tokens, and hold it against other writers. False if it is gone."""
    sql = "UPDATE oauth_grants SET used_at = :now WHERE id = :id"
    return bool(tx.run(sql, id=id, now=to_micros(now)))


def add_token(
    tx: Transaction, digest: str, kind: TokenKind, grant_id: str, read_only: bool, until: datetime
) -> None:
    """Record a code or token."""
    tx.run(
        """INSERT INTO oauth_tokens (digest, grant_id, kind, read_only, expires_at)
           VALUES (:digest, :grant_id, :kind, :read_only, :until)""",
        digest=digest,
        grant_id=grant_id,
        kind=kind,
        read_only=int(read_only),
        until=to_micros(until),
    )


def token(tx: Transaction, digest: str, kind: TokenKind, now: datetime) -> Token | None:
    """A code or token, spent or not, unless it has expired or its grant has ended."""
    for read_only, expires_at, spent_at, *grant in tx.rows(
        f"""SELECT t.read_only, t.expires_at, t.spent_at, {_GRANT}
            FROM {_GRANTS} JOIN oauth_tokens t ON t.grant_id = g.id
            WHERE t.digest = :digest AND t.kind = :kind AND t.expires_at > :now""",
        digest=digest,
        kind=kind,
        now=to_micros(now),
    ):
        return Token(
            grant=_grant(tuple(grant)),
            read_only=bool(read_only),
            expires_at=from_micros(expires_at),
            spent_at=from_micros(spent_at),
        )
    return None


def spend(tx: Transaction, digest: str, now: datetime) -> bool:
    """Use up a code or refresh token. Of any number of callers, one gets True."""
    sql = "UPDATE oauth_tokens SET spent_at = :now WHERE digest = :digest AND spent_at IS NULL"
    return bool(tx.run(sql, digest=digest, now=to_micros(now)))


def drop_expired(tx: Transaction, now: datetime) -> None:
    """Drop expired tokens, and the grants that are left with none."""
    tx.run("DELETE FROM oauth_tokens WHERE expires_at <= :now", now=to_micros(now))
    tx.run(
        """DELETE FROM oauth_grants
           WHERE NOT EXISTS (SELECT 1 FROM oauth_tokens t WHERE t.grant_id = oauth_grants.id)"""
    )


def _grant(row: Row) -> Grant:
    id, client_id, name, key_id, read_only, redirect_uri, challenge, created_at, used_at = row
    return Grant(
        id=id,
        client_id=client_id,
        client_name=name,
        key_id=key_id,
        read_only=bool(read_only),
        redirect_uri=redirect_uri,
        challenge=challenge,
        created_at=from_micros(created_at),
        used_at=from_micros(used_at),
    )
